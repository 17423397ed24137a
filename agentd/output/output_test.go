package output

import (
	"bytes"
	"flag"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

func TestASpoolKeepsItsOutputAtFixedPositionsUntilItIsReleased(t *testing.T) {
	all := make([]byte, 3*segmentBytes+12345)
	testkit.Must(rand.NewChaCha8([32]byte{}).Read(all))
	spool := Spool(t.TempDir())
	// Each part has a writer of its own, as after a restart. One ends exactly at a segment's end.
	written := 0
	for _, end := range []int{10, segmentBytes, segmentBytes + 1, 3*segmentBytes + 5, len(all)} {
		writer := testkit.Must(spool.Append())
		testkit.Must(writer.Write(all[written:end]))
		writer.Close()
		written = end

		if got := testkit.Must(spool.End()); got != int64(end) {
			t.Fatalf("it ends at %d, want %d", got, end)
		}
		if got, err := spool.Read(0, int64(end)); err != nil || !bytes.Equal(got, all[:end]) {
			t.Fatalf("the first %d bytes differ (error: %v)", end, err)
		}
	}
	if err := spool.Release(3 * segmentBytes); err != nil {
		t.Fatal(err)
	}
	if start, end, err := spool.Bounds(); err != nil || start != 2*segmentBytes || end != int64(len(all)) {
		t.Errorf("it has bytes %d to %d (error: %v)", start, end, err)
	}
	if _, err := spool.Read(0, 10); err == nil {
		t.Error("output that is no longer kept was read")
	}
}

func TestASpoolThatIsNotReleasedKeepsLittleMoreThanALog(t *testing.T) {
	spool := Spool(t.TempDir())
	writer := testkit.Must(spool.Append())
	defer writer.Close()
	segment := make([]byte, segmentBytes)
	for range maxSegments + 2 {
		testkit.Must(writer.Write(segment))
	}
	testkit.Must(writer.Write([]byte("x")))
	if start, end, err := spool.Bounds(); err != nil || end-start != peer.MaxLogBytes+1 {
		t.Errorf("it has bytes %d to %d (error: %v)", start, end, err)
	}
}

func TestReplayedOutputIsNotRepeated(t *testing.T) {
	spool := Spool(t.TempDir())
	writer := testkit.Must(spool.Append())
	defer writer.Close()
	testkit.Must(io.WriteString(writer, "one two "))
	writer.Rewind(4)
	testkit.Must(io.WriteString(writer, "tw"))
	testkit.Must(io.WriteString(writer, "o three"))
	if got := string(testkit.Must(spool.Read(0, testkit.Must(spool.End())))); got != "one two three" {
		t.Errorf("got %q", got)
	}
}

func TestOutputThatCouldNotBeWrittenIsNotedOnceWritingWorksAgain(t *testing.T) {
	spool := Spool(t.TempDir())
	writer := testkit.Must(spool.Append())
	defer writer.Close()
	testkit.Must(io.WriteString(writer, "one\ntw"))
	writer.file.Close() // Each write now fails, until the writer opens the segment again.
	for _, text := range []string{"o\n", "three\n"} {
		if _, err := io.WriteString(writer, text); err == nil {
			t.Fatal("a write to a closed file worked")
		}
	}
	writer.file = nil
	testkit.Must(io.WriteString(writer, "four\n"))
	testkit.Must(io.WriteString(writer, "five\n"))
	const want = "one\ntw\n[heddle: 8 bytes of output dropped here: its host could not write it to disk]\nfour\nfive\n"
	if got := string(testkit.Must(spool.Read(0, testkit.Must(spool.End())))); got != want {
		t.Errorf("got %q", got)
	}
}
