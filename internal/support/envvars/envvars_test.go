package envvars_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/internal/support/envvars"
)

type Limits struct {
	Wait time.Duration `envconfig:"TEST_WAIT" desc:"How long it waits."`
}

type config struct {
	Slots int      `envconfig:"TEST_SLOTS" flag:"slots" unset:"the number of CPUs"`
	Loud  bool     `envconfig:"TEST_LOUD" default:"true"`
	Tags  []string `envconfig:"TEST_TAGS"`
	Limits
	Other string `ignored:"true"`
}

func TestDefaultsAreTakenFromTheValuesAndTheTags(t *testing.T) {
	t.Parallel()
	want := []envvars.Variable{
		{Name: "TEST_SLOTS", Flag: "slots", Type: "integer", Unset: "the number of CPUs"},
		{Name: "TEST_LOUD", Type: "boolean", Default: "true"},
		{Name: "TEST_TAGS", Type: "list", Default: "a,b"},
		{Name: "TEST_WAIT", Type: "duration", Default: "1m", Description: "How long it waits."},
	}
	got := envvars.List(config{Slots: 2, Tags: []string{"a", "b"}, Limits: Limits{Wait: time.Minute}})
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(envvars.Variable{})); diff != "" {
		t.Error(diff)
	}
}

func TestABadValueIsNamedWithHowToWriteIt(t *testing.T) {
	t.Setenv("TEST_WAIT", "10")
	const want = `TEST_WAIT must be a duration with its unit, such as 10s, not "10"`
	if err := envvars.Read(&config{}); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestAFlagOverridesItsVariable(t *testing.T) {
	t.Setenv("TEST_SLOTS", "3")
	var cfg config
	if err := envvars.Read(&cfg); err != nil {
		t.Fatal(err)
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	envvars.AddFlags(flags, &cfg)
	before := cfg.Slots
	if err := flags.Parse([]string{"--slots", "4"}); err != nil || before != 3 || cfg.Slots != 4 {
		t.Errorf("it was %d, and became %d: %v", before, cfg.Slots, err)
	}
}
