package faults

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit"
)

// point is a place in Postgres's protocol at which a replica that holds the fleet's lock can stall.
type point string

const (
	betweenStatements point = "between statements"
	midStatement      point = "in mid-statement" // Execute is sent, and Sync is not
	midCopy           point = "in mid-COPY"
)

var points = []point{betweenStatements, midStatement, midCopy}

// tap proxies one replica's connections to Postgres, and parses enough of them to know when the replica holds the
// fleet's lock. A signal alone could not be timed so precisely.
type tap struct {
	net.Listener
	lag  atomic.Int64 // nanoseconds added to each round trip
	mute atomic.Bool  // swallows what the replica sends, as a hung server would
	trap atomic.Pointer[trap]
	open sync.Map // of net.Conn
}

// trap stalls the first connection that reaches its point.
type trap struct {
	at      point
	sprung  chan (<-chan struct{}) // yields a channel that is ready once the server has ended that transaction
	release chan struct{}
}

func newTap(t *testing.T, server string) *tap {
	t.Helper()
	p := &tap{Listener: testkit.Must(net.Listen("tcp", "127.0.0.1:0"))}
	t.Cleanup(func() {
		p.Close()
		p.sever()
	})
	go func() {
		for {
			replica, err := p.Accept()
			if err != nil {
				return
			}
			go p.carry(replica, server)
		}
	}()
	return p
}

// sever breaks every connection.
func (p *tap) sever() {
	for conn := range p.open.Range {
		conn.(net.Conn).Close()
	}
}

func (p *tap) carry(replica net.Conn, address string) {
	defer replica.Close()
	p.open.Store(replica, nil)
	defer p.open.Delete(replica)
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	ended := make(chan struct{}, 1)
	go func() {
		relayReplies(replica, server, ended)
		replica.Close()
		close(ended)
	}()
	in, out := bufio.NewReader(replica), bufio.NewWriter(server)
	var session session
	for typeBytes := 0; ; typeBytes = 1 { // the first message has no type
		message, err := readMessage(in, typeBytes)
		if err != nil {
			return
		}
		if at, t := session.follow(message), p.trap.Load(); t != nil && at == t.at && p.trap.CompareAndSwap(t, nil) {
			_ = out.Flush() // the next one fails too
			t.sprung <- ended
			<-t.release
		}
		if p.mute.Load() {
			continue
		}
		_, _ = out.Write(message)
		if in.Buffered() == 0 {
			time.Sleep(time.Duration(p.lag.Load()))
			if out.Flush() != nil {
				return
			}
		}
	}
}

// relayReplies keeps a value in aborted for as long as an error has cost the transaction its locks. That befalls
// a COPY of a troubled bead's peer, and nobody then has a reason to end the connection.
func relayReplies(replica io.Writer, server io.Reader, aborted chan struct{}) {
	const failure, ready = 'E', 'Z'
	replies := bufio.NewReader(io.TeeReader(server, replica))
	for {
		message, err := readMessage(replies, 1)
		switch {
		case err != nil:
			return
		case message[0] == failure && len(aborted) == 0:
			aborted <- struct{}{}
		case message[0] == ready && message[5] != failure:
			select {
			case <-aborted:
			default:
			}
		}
	}
}

func readMessage(in *bufio.Reader, typeBytes int) ([]byte, error) {
	header, err := in.Peek(typeBytes + 4)
	if err != nil {
		return nil, err
	}
	message := make([]byte, typeBytes+int(binary.BigEndian.Uint32(header[typeBytes:])))
	_, err = io.ReadFull(in, message)
	return message, err
}

// session follows what a replica sends on one connection.
type session struct {
	locking, locked bool
	last            byte
	lockName        []byte // of the statement that locks the fleet, once it has been prepared
}

// follow returns the point at which the replica stalls if this message is held back, or "".
func (s *session) follow(message []byte) (at point) {
	const parse, bind, execute, sync, query, copyDone = 'P', 'B', 'E', 'S', 'Q', 'c'
	kind, last := message[0], s.last
	s.last = kind
	switch {
	case kind == query && (bytes.HasPrefix(message[5:], []byte("commit")) || bytes.HasPrefix(message[5:], []byte("rollback"))):
		s.locking, s.locked = false, false // a lock that was refused is followed by this, and nothing else
	case !s.locked && kind == parse && bytes.Contains(message, []byte("-- name: FleetLock ")):
		if name, _, _ := bytes.Cut(message[5:], []byte{0}); len(name) > 0 {
			s.lockName = name
		}
		s.locking = true
	case !s.locked && kind == bind && s.lockName != nil && bytes.Contains(message, s.lockName):
		s.locking = true
	case !s.locked:
		s.locked = s.locking && kind == sync && last == execute
	case (kind == parse || kind == bind) && last == sync:
		return betweenStatements
	case kind == sync && last == execute:
		return midStatement
	case kind == copyDone:
		return midCopy
	}
	return ""
}
