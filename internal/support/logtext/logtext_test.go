package logtext

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func chunk(start int64, text string) Chunk {
	return Chunk{End: start + int64(len(text)), Data: []byte(text)}
}

func TestANoteStandsWhereverOutputIsMissing(t *testing.T) {
	const limit = 20
	const pastLimit, slow = " of output dropped here: only the end of a log is kept", " of output dropped here: it was printed faster than it could be sent"
	for name, c := range map[string]struct {
		chunks []Chunk
		end    int64
		want   string
	}{
		"nothing is missing":      {[]Chunk{chunk(0, "a\nb"), chunk(3, "c\nd")}, 6, "a\nbc\nd"},
		"cut between two lines":   {[]Chunk{chunk(0, "one\n123456789\n123456789\n")}, 24, "[heddle: 4 bytes" + pastLimit + "]\n123456789\n123456789\n"},
		"cut within a line":       {[]Chunk{chunk(0, "123456789\n123456789\nend\n")}, 24, "[heddle: 10 bytes" + pastLimit + "]\n123456789\nend\n"},
		"a gap within two lines":  {[]Chunk{chunk(0, "a\nb"), chunk(10, "c\nd\n")}, 14, "a\nb\n[heddle: 9 bytes" + slow + "]\nd\n"},
		"only a fragment is left": {[]Chunk{chunk(1, "rror\n")}, 6, "[heddle: 1 byte" + pastLimit + "; the next line may lack its start]\nrror\n"},
		"pruned":                  {nil, 7, "[heddle: 7 bytes of output dropped here: the log has outlived its retention]\n"},
	} {
		var cursor Cursor
		got := cursor.Read(c.chunks, c.end, limit)
		if string(got) != c.want || cursor.Position() != c.end || HasNote(got) != strings.Contains(c.want, "heddle") {
			t.Errorf("%s: got %q, up to %d; want %q", name, got, cursor.Position(), c.want)
		}
	}
}

func TestSinceStartsAtALineAndNotesOnlyWhatWasAskedFor(t *testing.T) {
	chunks := []Chunk{chunk(0, "one\ntwo\n"), chunk(8, "three\n")}
	for position, want := range map[int64]string{-5: "one\ntwo\nthree\n", 4: "two\nthree\n", 5: "three\n", 10: "ree\n", 14: ""} {
		if got := string(Since(chunks, position, 100)); got != want {
			t.Errorf("from %d: got %q, want %q", position, got, want)
		}
	}
	if got := string(Since([]Chunk{chunk(50, "x\nlast\n")}, 40, 100)); !strings.HasPrefix(got, "[heddle: 12 bytes") || !strings.HasSuffix(got, "]\nlast\n") {
		t.Errorf("from within a gap: %q", got)
	}
}

func TestATailIsTheMostLastLinesThatFitHoweverTheLogIsCutUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringMatching(`[a\n]{1,6}`), 1, 8).Draw(t, "chunks")
		lines, bytes := rapid.IntRange(0, 6).Draw(t, "lines"), rapid.IntRange(0, 30).Draw(t, "bytes")
		log := strings.Join(texts, "")

		want := slices.Collect(strings.Lines(log))
		if lines > 0 {
			want = want[max(len(want)-lines, 0):]
		}
		for bytes > 0 && len(strings.Join(want, "")) > bytes {
			if len(want) == 1 {
				want[0] = want[0][1:]
			} else {
				want = want[1:]
			}
		}

		search, end := NewTailSearch(int64(len(log)), lines, int64(bytes)), len(log)
		for _, text := range slices.Backward(texts) {
			end -= len(text)
			search.Add(chunk(int64(end), text))
		}
		var start Cursor
		if search.Done() {
			start = search.Cursor()
		}
		if got := log[start.Position():]; got != strings.Join(want, "") {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
