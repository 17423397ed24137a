package api

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/redact"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const (
	keyHeader     = "Idempotency-Key"
	actorHeader   = "Heddle-Actor"
	maxActorBytes = 255
)

// requestInfo holds the parts of a request that handlers need and the generated code does not pass on.
type requestInfo struct {
	secret string
	key    db.Key
	accept string
	// origin is the address by which the caller knows the controller.
	origin string
	// contentLength is -1 if the request does not give it.
	contentLength int64
}

type requestInfoKey struct{}

func requestInfoOf(ctx context.Context) *requestInfo {
	return ctx.Value(requestInfoKey{}).(*requestInfo)
}

// gate is the middleware that authenticates, authorises and validates every operation.
// It calls kin-openapi directly, and not through a ready-made middleware, so that the caller is known before a body
// is read, and one bad entry in a report spoils no other.
func (s *Server) gate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if err := s.checkAndServe(w, r, next); err != nil {
			s.fail(w, r, err)
		}
	})
}

// checkAndServe checks the request and calls next, or returns why it is refused. It authenticates before it reads the body.
func (s *Server) checkAndServe(w http.ResponseWriter, r *http.Request, next http.Handler) (err error) {
	defer recoverInto(&err)
	op := s.operations[r.Method+" "+chi.RouteContext(r.Context()).RoutePattern()]
	c := &requestInfo{secret: redact.BareToken(bearer(r)), accept: r.Header.Get("Accept"), origin: originOf(r), contentLength: r.ContentLength}
	caller, err := s.Auth.Authenticate(r.Context(), c.secret)
	if err != nil {
		return err
	}
	if err := op.checkRequest(r, &caller); err != nil {
		return err
	}
	releaseSlot, err := s.acquireSlot(r.Context(), op)
	if err != nil {
		return err
	}
	defer releaseSlot()
	endTransfer, err := s.transfers.acquire(r, op, &caller)
	if err != nil {
		return err
	}
	defer endTransfer()
	release, err := s.limitBody(w, r, op)
	if err != nil {
		return err
	}
	defer release()
	body, err := op.readBody(r)
	if err != nil {
		return err
	}
	if caller.Role == auth.Worker && r.Method != http.MethodGet {
		body, err = maskSecrets(r, body)
		if err != nil {
			return err
		}
	}
	if key := r.Header.Get(keyHeader); op.idempotent && key != "" {
		id := sha256.Sum256([]byte(caller.ID + "\x00" + key))
		request := sha256.Sum256(append([]byte(r.Method+" "+r.URL.RequestURI()+"\x00"), body...))
		c.key = db.Key{ID: id[:], Request: request[:]}
	}
	next.ServeHTTP(w, r.WithContext(context.WithValue(auth.With(r.Context(), &caller), requestInfoKey{}, c)))
	return nil
}

// recoverInto turns a handler's bug into a 500. A broken connection would look
// like an outage, and have clients repeat the request on every replica.
func recoverInto(err *error) {
	switch cause := recover(); cause {
	case nil:
	case http.ErrAbortHandler:
		panic(cause)
	default:
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}

// Protect serves something outside Prefix to an admin, and to tokens of the given roles that are for no one project.
func (s *Server) Protect(next http.Handler, roles ...auth.Role) http.Handler {
	op := &operation{roles: roles, fleetWide: true}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.Auth.Authenticate(r.Context(), redact.BareToken(bearer(r)))
		if err == nil {
			err = op.authorize(&caller, nil)
		}
		if err != nil {
			s.fail(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func originOf(r *http.Request) string {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func bearer(r *http.Request) string {
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	return ""
}

func (op *operation) checkRequest(r *http.Request, caller *auth.Caller) error {
	path := pathValues(r)
	if err := op.authorize(caller, path); err != nil {
		return err
	}
	if err := op.checkParameters(r, path); err != nil {
		return err
	}
	return applyActorHeader(r, caller)
}

func pathValues(r *http.Request) map[string]string {
	params := chi.RouteContext(r.Context()).URLParams
	values := make(map[string]string, len(params.Keys))
	for i, name := range params.Keys {
		values[name] = params.Values[i]
		if r.URL.RawPath != "" { // In this case chi routes on the escaped path.
			values[name], _ = url.PathUnescape(values[name]) // It cannot fail, since net/http has parsed the path.
		}
	}
	return values
}

func (op *operation) authorize(caller *auth.Caller, path map[string]string) error {
	project, inProject := path["project"]
	run, inRun := path["run"]
	switch {
	case caller.Role != auth.Admin && !slices.Contains(op.roles, caller.Role):
		needed := []string{string(auth.Admin)}
		for _, role := range op.roles {
			needed = append(needed, string(role))
		}
		return auth.Forbid("a token with the role %s may not do this; it takes the role %s", caller.Role, strings.Join(needed, " or "))
	case inProject || op.fleetWide && caller.Project != "":
		return caller.CheckProject(project)
	case inRun && caller.RunID != 0 && run != strconv.FormatInt(caller.RunID, 10):
		return auth.Forbid("this token is for run %d only", caller.RunID)
	}
	return nil
}

// applyActorHeader lets a person or a program say whom it acts for. A peer always acts as itself.
func applyActorHeader(r *http.Request, caller *auth.Caller) error {
	header := r.Header.Get(actorHeader)
	if header == "" || caller.Role != auth.Admin && caller.Role != auth.Member {
		return nil
	}
	name, err := url.PathUnescape(header)
	if err != nil || len(name) > maxActorBytes || checkText(name) != nil {
		return problem.Invalidf("the %s header must be percent-encoded text of at most %d bytes", actorHeader, maxActorBytes)
	}
	caller.Name = name
	return nil
}
