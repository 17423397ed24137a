package dashboard

import (
	"fmt"
	"net/http"

	"github.com/heddle-run/heddle/client"
)

// approve lets a bead's change go on, or the bead itself if changeID is empty.
func approve(v *visit, beadID, changeID string) error {
	if err := checkCurrent(v, beadID, changeID); err != nil {
		return err
	}
	_, err := v.api.ApproveBeadWithResponse(v.Context(), v.project(), beadID)
	return err
}

// reject sends a bead's change back with the form's reason, or closes the bead if changeID is empty.
func reject(v *visit, beadID, changeID string) error {
	if v.text("reason") == "" {
		return invalid("reason", "Say why.")
	}
	if err := checkCurrent(v, beadID, changeID); err != nil {
		return err
	}
	_, err := v.api.RejectBeadWithResponse(v.Context(), v.project(), beadID, client.Rejection{Reason: v.text("reason")})
	return atField("reason", err)
}

// checkCurrent refuses a decision from a page that is out of date. The API applies a decision to whichever change the
// bead has now, which the person may never have seen.
func checkCurrent(v *visit, beadID, changeID string) error {
	found, err := v.api.GetBeadWithResponse(v.Context(), v.project(), beadID)
	if err != nil {
		return err
	}
	current := found.JSON200.ChangeID
	if current == changeID {
		return nil
	}
	detail := fmt.Sprintf("%s now has change %s: decide on that change's page", beadID, current)
	if current == "" {
		detail = fmt.Sprintf("change %s is no longer on its way to the branch", changeID)
	}
	return &client.Problem{Status: http.StatusConflict, Code: "stale_change", Detail: detail}
}
