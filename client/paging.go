package client

import (
	"context"
	"iter"

	"github.com/oapi-codegen/nullable"
)

// MaxLimit is the largest page that a list gives.
const MaxLimit = 1000

// page is what every list replies with.
type page[T any] = struct {
	Items []T                       `json:"items"`
	Next  nullable.Nullable[Cursor] `json:"next"`
}

// pageOf returns the body of a reply that holds nothing but a page.
func pageOf[T any, P ~page[T]](reply interface{ GetJSON200() *P }, err error) (page[T], error) {
	body, err := Body(reply, err)
	if err != nil {
		return page[T]{}, err
	}
	return page[T](*body), nil
}

// pages yields the items of page after page, moving the cursor that fetch
// reads. It stops after an error.
func pages[T any](after **string, fetch func() (page[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		defer func(start *string) { *after = start }(*after)
		for {
			p, err := fetch()
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range p.Items {
				if !yield(item, nil) {
					return
				}
			}
			next, err := p.Next.Get()
			if err != nil { // null: the last page
				return
			}
			*after = &next
		}
	}
}

// Collect gathers up to limit items of a list; 0 means all of them.
func Collect[T any](list iter.Seq2[T, error], limit int) ([]T, error) {
	items := []T{}
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
		if len(items) == limit {
			break
		}
	}
	return items, nil
}

// Projects walks the projects.
func (c *Client) Projects(ctx context.Context, params ListProjectsParams) iter.Seq2[Project, error] {
	return pages(&params.After, func() (page[Project], error) {
		return pageOf(c.ListProjectsWithResponse(ctx, &params))
	})
}

// Inbox walks all that needs a person.
func (c *Client) Inbox(ctx context.Context, params ListInboxParams) iter.Seq2[InboxItem, error] {
	return pages(&params.After, func() (page[InboxItem], error) {
		r, err := Body(c.ListInboxWithResponse(ctx, &params))
		if err != nil {
			return page[InboxItem]{}, err
		}
		return page[InboxItem]{r.Items, r.Next}, nil
	})
}

// Beads walks a project's beads.
func (c *Client) Beads(ctx context.Context, project string, params ListBeadsParams) iter.Seq2[Bead, error] {
	return pages(&params.After, func() (page[Bead], error) {
		r, err := Body(c.ListBeadsWithResponse(ctx, project, &params))
		if err != nil {
			return page[Bead]{}, err
		}
		return page[Bead]{r.Items, r.Next}, nil
	})
}

// Ready walks a project's ready beads.
func (c *Client) Ready(ctx context.Context, project string, params ListReadyParams) iter.Seq2[Bead, error] {
	return pages(&params.After, func() (page[Bead], error) {
		r, err := Body(c.ListReadyWithResponse(ctx, project, &params))
		if err != nil {
			return page[Bead]{}, err
		}
		return page[Bead]{r.Items, r.Next}, nil
	})
}

// Comments walks a bead's comments.
func (c *Client) Comments(ctx context.Context, project, id string, params ListCommentsParams) iter.Seq2[Comment, error] {
	return pages(&params.After, func() (page[Comment], error) {
		return pageOf(c.ListCommentsWithResponse(ctx, project, id, &params))
	})
}

// Memories walks a project's memories.
func (c *Client) Memories(ctx context.Context, project string, params ListMemoriesParams) iter.Seq2[Memory, error] {
	return pages(&params.After, func() (page[Memory], error) {
		return pageOf(c.ListMemoriesWithResponse(ctx, project, &params))
	})
}

// Epics walks a project's epics.
func (c *Client) Epics(ctx context.Context, project string, params ListEpicsParams) iter.Seq2[Epic, error] {
	return pages(&params.After, func() (page[Epic], error) {
		return pageOf(c.ListEpicsWithResponse(ctx, project, &params))
	})
}

// Results walks a project's results.
func (c *Client) Results(ctx context.Context, project string, params ListResultsParams) iter.Seq2[ResultRow, error] {
	return pages(&params.After, func() (page[ResultRow], error) {
		return pageOf(c.ListResultsWithResponse(ctx, project, &params))
	})
}

// Agents walks the agents.
func (c *Client) Agents(ctx context.Context, params ListAgentsParams) iter.Seq2[Agent, error] {
	return pages(&params.After, func() (page[Agent], error) {
		return pageOf(c.ListAgentsWithResponse(ctx, &params))
	})
}

// Peers walks the peers.
func (c *Client) Peers(ctx context.Context, params ListPeersParams) iter.Seq2[Peer, error] {
	return pages(&params.After, func() (page[Peer], error) {
		return pageOf(c.ListPeersWithResponse(ctx, &params))
	})
}

// Runs walks the runs.
func (c *Client) Runs(ctx context.Context, params ListRunsParams) iter.Seq2[Run, error] {
	return pages(&params.After, func() (page[Run], error) {
		return pageOf(c.ListRunsWithResponse(ctx, &params))
	})
}

// Events walks the events so far.
func (c *Client) Events(ctx context.Context, params ListEventsParams) iter.Seq2[Event, error] {
	first := params.After
	return pages(&params.After, func() (page[Event], error) {
		request := params
		if params.After != first {
			request.Last = nil // On a later page it would skip events.
		}
		r, err := Body(c.ListEventsWithResponse(ctx, &request))
		if err != nil {
			return page[Event]{}, err
		}
		return page[Event]{r.Items, r.Next}, nil
	})
}

// Tokens walks the tokens.
func (c *Client) Tokens(ctx context.Context, params ListTokensParams) iter.Seq2[Token, error] {
	return pages(&params.After, func() (page[Token], error) {
		return pageOf(c.ListTokensWithResponse(ctx, &params))
	})
}

// Webhooks walks the webhooks.
func (c *Client) Webhooks(ctx context.Context, params ListWebhooksParams) iter.Seq2[Webhook, error] {
	return pages(&params.After, func() (page[Webhook], error) {
		return pageOf(c.ListWebhooksWithResponse(ctx, &params))
	})
}

// Changes walks a project's changes.
func (c *Client) Changes(ctx context.Context, project string, params ListChangesParams) iter.Seq2[Change, error] {
	return pages(&params.After, func() (page[Change], error) {
		return pageOf(c.ListChangesWithResponse(ctx, project, &params))
	})
}
