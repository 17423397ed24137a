package dashboard

import (
	"errors"
	"net/http"
	"reflect"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/beadedit"
)

// editTries bounds the tries at a bead that changes between each read and the patch that follows it.
const editTries = 5

// editConflict refuses an edit, and has what the form must show of the fields that someone else has changed.
type editConflict struct {
	*client.Problem
	Conflicts []beadedit.Field `json:"conflicts"`
}

func (e *editConflict) Unwrap() error { return e.Problem }

func editBead(v *visit) (done outcome, err error) {
	for range editTries {
		done, err = tryEdit(v)
		if client.Code(err) != "version_conflict" {
			break
		}
	}
	if p, ok := errors.AsType[*client.Problem](err); ok && len(p.Field) > 0 && p.Field[0] == "addLabels" {
		return done, atField(beadedit.Labels, err)
	}
	return done, err
}

func tryEdit(v *visit) (outcome, error) {
	now, err := loadBead(v)
	if err != nil {
		return outcome{}, err
	}
	patch, conflicts := beadedit.Patch(v.PostForm, now)
	if len(conflicts) > 0 {
		detail := "Nothing is saved yet: someone else has changed the same text. Their version is under yours."
		return outcome{}, &editConflict{&client.Problem{Status: http.StatusConflict, Code: "edit_conflict", Detail: detail}, conflicts}
	}
	if reflect.ValueOf(patch).IsZero() {
		return noticef("Nothing to change in %s", now.ID), nil
	}
	patch.IfVersion = now.Version
	_, err = v.api.UpdateBeadWithResponse(v.Context(), v.project(), v.bead(), &client.UpdateBeadParams{}, patch)
	return noticef("Saved %s", now.ID), err
}
