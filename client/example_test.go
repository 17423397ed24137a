package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/localstack"
)

// File two beads, and work through them in the order of their edges.
func Example() {
	ctx := context.Background()
	url, token, stop := controllerForExamples()
	defer stop()

	api, err := client.New(client.Config{URL: url, Token: token, Actor: "example", RetryFor: time.Minute})
	check(err)
	_, err = api.ApplyPlanWithResponse(ctx, "demo", client.Plan{
		Settings: &client.Settings{},
		Beads: []client.NewBead{
			{ID: "build", Title: "Build it", DependsOn: []string{"plan"}},
			{ID: "plan", Title: "Plan it"},
		},
	})
	check(err)

	// A refusal is an error with a stable code.
	_, err = api.ClaimBeadWithResponse(ctx, "demo", "build", nil, client.ClaimRequest{})
	fmt.Printf("%s: %v\n", client.Code(err), err)

	for {
		claimed, err := api.ClaimNextWithResponse(ctx, "demo", nil, client.ClaimNextRequest{})
		check(err)
		if claimed.JSON200 == nil {
			break // nothing is ready
		}
		fmt.Println("working on", claimed.JSON200.ID)
		_, err = api.CloseBeadWithResponse(ctx, "demo", claimed.JSON200.ID, client.CloseRequest{Reason: "done"})
		check(err)
	}
	// Output:
	// blocked: build is blocked by plan
	// working on plan
	// working on build
}

// An iterator fetches one page after another.
func ExampleClient_Beads() {
	ctx := context.Background()
	url, token, stop := controllerForExamples()
	defer stop()

	api, err := client.New(client.Config{URL: url, Token: token})
	check(err)
	_, err = api.ApplyPlanWithResponse(ctx, "demo", client.Plan{
		Settings: &client.Settings{},
		Beads:    []client.NewBead{{ID: "a", Title: "First"}, {ID: "b", Title: "Second"}, {ID: "c", Title: "Third"}},
	})
	check(err)

	for bead, err := range api.Beads(ctx, "demo", client.ListBeadsParams{Limit: new(2)}) {
		check(err)
		fmt.Println(bead.ID, bead.Title)
	}
	// Output:
	// a First
	// b Second
	// c Third
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// controllerForExamples stands in for a program's HEDDLE_URL and HEDDLE_TOKEN.
func controllerForExamples() (url, token string, stop func()) {
	dir, err := os.MkdirTemp("", "heddle-example-")
	check(err)
	stack, err := localstack.Open(context.Background(), localstack.Options{Home: localstack.Home(dir), Purpose: localstack.Command})
	check(err)
	return stack.URL, stack.Token, func() {
		check(stack.Close(context.Background()))
		check(os.RemoveAll(dir))
	}
}
