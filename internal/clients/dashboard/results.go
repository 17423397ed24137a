package dashboard

import (
	"mime"
	"net/http"

	"github.com/a-h/templ"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
	"github.com/heddle-run/heddle/internal/clients/sweeptext"
	"github.com/heddle-run/heddle/internal/rules/sweep"
)

// Sorting needs every row at once, and these bound what a request makes the controller hold for that.
const (
	maxResultRows  = 20_000
	maxResultBytes = 32 << 20
)

// resultsOnBeadPage is how many rows a matrix's own page shows.
const resultsOnBeadPage = 50

// loadResults reads the first rows under a bead, or of the project, and sorts them as the address asks. cut says that there are more.
func loadResults(v *visit, bead *string, limit int) (table sweep.Table, cut bool, err error) {
	var rows []client.ResultRow
	bytes := 0
	for row, err := range v.api.Results(v.Context(), v.project(), client.ListResultsParams{Bead: bead, Limit: new(min(limit+1, client.MaxLimit))}) {
		if err != nil {
			return table, false, err
		}
		cut = len(rows) == limit || bytes > maxResultBytes
		if cut {
			break
		}
		rows, bytes = append(rows, row), bytes+len(row.Output)
		for _, value := range row.Params {
			bytes += len(value)
		}
	}
	table = sweeptext.Table(rows)
	table.SortBy(v.FormValue("sort"), v.text("order") == "desc") // A column that is gone leaves the rows as they came.
	return table, cut, nil
}

func results(v *visit) (view.Page, error) {
	project, err := loadProject(v)
	if err != nil {
		return view.Page{}, err
	}
	data := view.ResultsData{Project: project.Name, Bead: v.text("bead"), Page: v.number("page", 1, 1, maxResultRows)}
	data.Table, data.Cut, err = loadResults(v, v.optional("bead"), maxResultRows)
	return view.Results(project, data), err
}

// loadBeadResults reads a matrix's first rows, and whether a closed bead is stale.
func loadBeadResults(v *visit, b *view.BeadData) (err error) {
	if !b.IsMatrix && (b.Status != "closed" || b.Type == "epic") {
		return nil
	}
	b.Results = view.ResultsData{Project: b.Project, Bead: b.ID}
	b.Results.Table, b.Results.Cut, err = loadResults(v, &b.ID, resultsOnBeadPage)
	return err
}

func resultsCSV(w http.ResponseWriter, v *visit) error {
	table, cut, err := loadResults(v, v.optional("bead"), maxResultRows)
	if err != nil {
		return err
	}
	if cut { // A file that lacked rows would pass for the whole.
		return &client.Problem{Status: http.StatusRequestEntityTooLarge, Code: "too_large", Detail: "this table is too large to download here: use heddle results --format csv"}
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": v.project() + "-results.csv"}))
	_ = table.WriteCSV(w) // It fails only if the browser has gone.
	return nil
}

// rerunRequest asks for the bead that the address names, or else for the stale ones.
func rerunRequest(v *visit) client.RerunRequest {
	if id := v.text("bead"); id != "" {
		return client.RerunRequest{Ids: []string{id}}
	}
	return client.RerunRequest{Stale: true}
}

func rerunDialog(v *visit) (templ.Component, error) {
	request := rerunRequest(v)
	request.DryRun = true
	would, err := v.api.RerunBeadsWithResponse(v.Context(), v.project(), nil, request)
	if err != nil {
		return nil, err
	}
	return view.Rerun(v.project(), v.text("bead"), would.JSON200.Ids), nil
}

func rerun(v *visit) (outcome, error) {
	done, err := v.api.RerunBeadsWithResponse(v.Context(), v.project(), &client.RerunBeadsParams{IdempotencyKey: v.key()}, rerunRequest(v))
	if err != nil {
		return outcome{}, err
	}
	return noticef("Reopened %s", view.Counted(len(done.JSON200.Ids), "bead")), nil
}
