package db

import (
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// registerTime makes NULL and Go's zero time stand for each other, and reads
// times in UTC. Both mean "none", so no caller needs a pointer or a flag.
func registerTime(types *pgtype.Map) {
	element := &pgtype.Type{Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: timeCodec{&pgtype.TimestamptzCodec{ScanLocation: time.UTC}}}
	types.RegisterType(element)
	types.RegisterType(&pgtype.Type{Name: "_timestamptz", OID: pgtype.TimestamptzArrayOID, Codec: &pgtype.ArrayCodec{ElementType: element}})
}

type timeCodec struct{ pgtype.Codec }

func (c timeCodec) PlanEncode(m *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ok := value.(time.Time); ok {
		return timeEncoder{c.Codec.PlanEncode(m, oid, format, pgtype.Timestamptz{})}
	}
	return c.Codec.PlanEncode(m, oid, format, value)
}

func (c timeCodec) PlanScan(m *pgtype.Map, oid uint32, format int16, target any) pgtype.ScanPlan {
	if _, ok := target.(*time.Time); ok {
		return timeScanner{c.Codec.PlanScan(m, oid, format, &pgtype.Timestamptz{})}
	}
	return c.Codec.PlanScan(m, oid, format, target)
}

type timeEncoder struct{ next pgtype.EncodePlan }

func (e timeEncoder) Encode(value any, buf []byte) ([]byte, error) {
	t := value.(time.Time)
	if t.IsZero() {
		return nil, nil
	}
	return e.next.Encode(pgtype.Timestamptz{Time: t, Valid: true}, buf)
}

type timeScanner struct{ next pgtype.ScanPlan }

func (s timeScanner) Scan(src []byte, target any) error {
	if src == nil {
		*target.(*time.Time) = time.Time{}
		return nil
	}
	var value pgtype.Timestamptz
	err := s.next.Scan(src, &value)
	*target.(*time.Time) = value.Time
	return err
}
