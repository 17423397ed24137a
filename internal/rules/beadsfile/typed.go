package beadsfile

import (
	"fmt"
	"time"
)

// Priority is a priority as people type it in a plan or a result file: 1 or P1.
type Priority struct{ Level *int }

// UnmarshalText reads it with ParsePriority.
func (p *Priority) UnmarshalText(text []byte) error {
	level, err := ParsePriority(string(text))
	p.Level = &level
	return err
}

// Date is a date or a time as people type it in a plan or a result file.
type Date struct{ At time.Time }

// UnmarshalText reads it with ParseTime.
func (d *Date) UnmarshalText(text []byte) error {
	var ok bool
	d.At, ok = ParseTime(string(text), time.UTC)
	if !ok {
		return fmt.Errorf("%.40q is ambiguous or no time; write it year first, as 2026-01-31 or 2026-01-31T09:30:00Z", text)
	}
	return nil
}

// MarshalText writes it in UTC.
func (d Date) MarshalText() ([]byte, error) { return d.At.UTC().MarshalText() }
