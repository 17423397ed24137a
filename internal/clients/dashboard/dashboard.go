// Package dashboard owns the pages that a browser gets from a controller: which
// operations each one calls, and who is signed in. It calls the API as any client
// does, with the user's session, so it holds no state and knows no SQL and no roles.
package dashboard

import (
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/assets"
	"github.com/heddle-run/heddle/internal/clients/dashboard/reference"
	"github.com/heddle-run/heddle/internal/support/openapi"
)

// policy allows nothing inline and nothing from elsewhere, so text that escaped its quoting could still do nothing.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// maxForm leaves room for the API's largest body, 1 MiB, with every byte percent-encoded.
const maxForm = 4 << 20

const formReadTimeout = 30 * time.Second

type dashboard struct {
	api       *http.Client
	handler   http.Handler // the same API, for replies that are passed on
	log       *slog.Logger
	reference func() *reference.API
}

// New serves the dashboard over api, which must answer under /api/v1 as spec describes.
func New(api http.Handler, spec *openapi.Document, log *slog.Logger) http.Handler {
	d := &dashboard{api: &http.Client{Transport: inProcess{api}}, handler: api, log: log}
	d.reference = sync.OnceValue(func() *reference.API { return reference.New(spec) })
	sameSite := http.NewCrossOriginProtection()
	sameSite.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.refuse(w, &visit{Request: r}, &client.Problem{Status: http.StatusForbidden, Code: "cross_site", Detail: "this request came from another site"})
	}))
	routes := http.MaxBytesHandler(sameSite.Handler(d.routes()), maxForm)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		if r.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(formReadTimeout)) // every real connection has deadlines
		}
		routes.ServeHTTP(w, r)
	})
}

func (d *dashboard) routes() http.Handler {
	const bead = "/projects/{project}/beads/{bead}"
	const change = "/projects/{project}/changes/{change}"
	mux := http.NewServeMux()
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /assets/{version}/{name}": assets.Serve,
		"GET /favicon.ico":             assets.ServeIcon,
		"GET /login":                   d.signInPage,
		"POST /login":                  d.signIn,
		"POST /logout":                 d.signOut,
		"GET /docs":                    d.docs,
		"/":                            d.notFound,

		"GET /{$}": d.page(overview),

		"GET /inbox":          d.page(inbox),
		"POST /inbox/dismiss": d.action(dismissItem),

		"GET /agents":                   d.page(agents),
		"GET /agents/{agent}":           d.page(agent),
		"GET /agents/{agent}/{dialog}":  d.dialog(agentDialog),
		"POST /agents/{agent}/settings": d.action(setCapacity),
		"POST /agents/{agent}/enable":   d.action(setEnabled(true)),
		"POST /agents/{agent}/disable":  d.action(setEnabled(false)),
		"POST /agents/{agent}/drain":    d.action(drainAgent),
		"POST /agents/{agent}/forget":   d.action(forgetAgent),

		"GET /projects":                   d.page(projects),
		"GET /projects/{project}":         d.page(board),
		"GET /projects/{project}/graph":   d.page(graph),
		"GET /projects/{project}/epics":   d.page(epics),
		"GET /projects/{project}/new":     d.dialog(newBeadDialog),
		"POST /projects/{project}/new":    d.action(createBead),
		"POST /projects/{project}/pause":  d.action(pauseProject),
		"POST /projects/{project}/resume": d.action(resumeProject),
		"POST /projects/{project}/retry":  d.action(retryFailed),

		"GET /projects/{project}/usage":    d.page(usage),
		"GET /projects/{project}/audit":    d.page(audit),
		"GET /projects/{project}/digest":   d.page(digest),
		"GET /projects/{project}/settings": d.page(settings),

		"GET /projects/{project}/results":     d.page(results),
		"GET /projects/{project}/results.csv": d.signedIn(resultsCSV),
		"GET /projects/{project}/rerun":       d.dialog(rerunDialog),
		"POST /projects/{project}/rerun":      d.action(rerun),

		"GET /projects/{project}/plan":    d.dialog(newPlanDialog),
		"POST /projects/{project}/plan":   d.action(createPlan),
		"GET /projects/{project}/replan":  d.dialog(replanDialog),
		"POST /projects/{project}/replan": d.action(createReplan),

		"GET /projects/{project}/queue":           d.page(queue),
		"POST /projects/{project}/queue/fetch":    d.action(fetchBranch),
		"POST /projects/{project}/queue/catch-up": d.action(catchUpBranch),
		"GET " + change:                           d.page(showChange),
		"GET " + change + "/diff":                 d.signedIn(rawDiff),
		"GET " + change + "/reject":               d.dialog(rejectChangeDialog),
		"POST " + change + "/reject":              d.action(rejectChange),
		"POST " + change + "/approve":             d.action(approveChange),

		"GET " + bead:                   d.page(showBead),
		"GET " + bead + "/{dialog}":     d.dialog(beadDialog),
		"GET " + bead + "/task":         d.page(showTask),
		"POST " + bead + "/edit":        d.action(editBead),
		"POST " + bead + "/nudge":       d.action(nudgeBead),
		"POST " + bead + "/close":       d.action(closeBead),
		"POST " + bead + "/reopen":      d.action(reopenBead),
		"POST " + bead + "/retry":       d.action(retryBead),
		"POST " + bead + "/retry-clean": d.action(retryBeadClean),
		"POST " + bead + "/approve":     d.action(approveBead),
		"POST " + bead + "/reject":      d.action(rejectBead),
		"POST " + bead + "/answer":      d.action(answerBead),
		"POST " + bead + "/cancel":      d.action(cancelBead),
		"POST " + bead + "/comment":     d.action(addComment),
		"POST " + bead + "/verdict":     d.action(postVerdict),
		"POST " + bead + "/validate":    d.action(validateEpic),

		"GET /runs/{run}/scenario": d.signedIn(d.forward),
		"GET /runs/{run}/export":   d.signedIn(d.forward),
		"GET /runs/{run}/rerun":    d.dialog(rerunRunDialog),
		"POST /runs/{run}/rerun":   d.action(rerunRun),

		"GET /runs":             d.page(runs),
		"GET /runs/new":         d.page(newRun),
		"POST /runs/new":        d.action(startRun),
		"POST /runs/validate":   d.action(validateScenario),
		"GET /runs/{run}":       d.page(showRun),
		"GET /runs/{run}/stop":  d.dialog(stopRunDialog),
		"POST /runs/{run}/stop": d.action(stopRun),

		"GET " + bead + "/files":          d.page(showBeadFiles),
		"GET " + bead + "/files/archive":  d.signedIn(d.forward),
		"GET /peers/{peer}/files":         d.page(showPeerFiles),
		"GET /peers/{peer}/files/content": d.signedIn(d.forward),
		"GET /peers/{peer}/files/archive": d.signedIn(d.forward),
		"GET /runs/{run}/files":           d.page(showRunFiles),
		"GET /runs/{run}/files/archive":   d.signedIn(d.forward),

		"GET /webhooks":                   d.page(webhooks),
		"POST /webhooks":                  d.action(addWebhook),
		"POST /webhooks/{webhook}/test":   d.action(testWebhook),
		"GET /webhooks/{webhook}/remove":  d.dialog(removeWebhookDialog),
		"POST /webhooks/{webhook}/remove": d.action(removeWebhook),

		"GET /peers/{peer}":     d.page(showPeer),
		"GET /peers/{peer}/log": d.signedIn(d.wholeLog),
	} {
		mux.Handle(pattern, handler)
	}
	return mux
}
