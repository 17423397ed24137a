package e2e

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit/codertest"
)

func TestARunExits2AtItsBudgetAndGoesOnWhenThatIsRaised(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	project := func(total string) string {
		return "budget: {total: " + total + `}
workers:
  default: {command: [sh, -c, 'echo {\"usage\": {\"costUsd\": 0.6}} > "$HEDDLE_RESULT_FILE"']}
beads: [{id: a, title: A}, {id: b, title: B, dependsOn: [a]}, {id: c, title: C, dependsOn: [b]}]
`
	}
	dir := rig.Folder(t, map[string]string{"heddle.yaml": "name: shop\n" + project("1")})

	noTick(t, home.Heddle("run", dir).Exits(2, "Needs a person", "has cost $1.20", "budget.total is $1.00"))
	rig.Write(t, filepath.Join(dir, "heddle.yaml"), "name: shop\n"+project("2"))
	home.Heddle("run", dir).Exits(0)
	home.Heddle("usage", "--project", "shop").Exits(0, "$1.80")
}

func TestARunExits2WhenItsCoderCannotLogInAndSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	dir := rig.Folder(t, map[string]string{"heddle.yaml": `name: shop
dispatch: {maxAttempts: 1}
workers:
  default: {coder: claude, command: [` + strconv.Quote(filepath.Join(codertest.Bin(t), "claude")) + `]}
beads: [{id: a, title: A, description: "@coder [!has=The key is fixed] bad-login\n@coder say Done"}]
`})

	noTick(t, home.Heddle("run", dir).Exits(2, "Needs a person", "cannot log in"))
	home.Heddle("comment", "a", "The key is fixed", "--project", "shop").Exits(0)
	home.Heddle("run", dir).Exits(0)
}
