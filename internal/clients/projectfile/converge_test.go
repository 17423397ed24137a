package projectfile_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

var seeds = flag.Int("seeds", 3, "how many histories of three clones to try, for each arrangement of controllers")

// clone is a git repository, and the project that it is synced with.
type clone struct {
	t       *testing.T
	cluster *controllertest.Cluster
	project string
	dir     string
}

func (c *clone) git(args ...string) {
	c.t.Helper()
	cmd := exec.Command("git", slices.Concat([]string{"-C", c.dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func (c *clone) file() string { return filepath.Join(c.dir, ".beads", "issues.jsonl") }
func (c *clone) root() string { return "/projects/" + c.project }

func (c *clone) sync() bool {
	c.t.Helper()
	synced, err := projectfile.Sync(c.t.Context(), c.cluster.API, c.project, c.file())
	if err != nil {
		c.t.Fatal(err)
	}
	return synced.Written
}

func (c *clone) commit() { c.git("commit", "-qa", "--allow-empty", "-m", "Work") }

// beads gives the project's lines by name. A bead's name is in its description, since its id may change.
func (c *clone) beads() map[string]gjson.Result {
	return byName(c.cluster.Get(c.root() + "/export").OK().Body)
}

func byName(file string) map[string]gjson.Result {
	beads := map[string]gjson.Result{}
	for line := range strings.Lines(file) {
		if name := gjson.Get(line, "description").String(); name != "" {
			beads[name] = gjson.Parse(line)
		}
	}
	return beads
}

// facts gives what a file says, in the terms in which the history records what it should say.
func facts(file string) map[string]string {
	beads, said := byName(file), map[string]string{}
	names := map[string]string{}
	for name, b := range beads {
		names[b.Get("id").String()] = name
	}
	for name, b := range beads {
		for _, field := range []string{"title", "priority", "notes"} {
			said[name+" "+field] = b.Get(field).String()
		}
		said[name+" closed"] = yesIf(b.Get("status").String() == "closed")
		for _, label := range b.Get("labels").Array() {
			said[name+" label "+label.String()] = "yes"
		}
		for _, comment := range b.Get("comments.#.text").Array() {
			said[name+" comment "+comment.String()] += "yes"
		}
		for _, edge := range b.Get("dependencies").Array() {
			said[name+" edge "+names[edge.Get("depends_on_id").String()]] = edge.Get("type").String()
		}
	}
	for line := range strings.Lines(file) {
		if memory := gjson.Parse(line); memory.Get("_type").String() == "memory" {
			said["memory "+memory.Get("key").String()] = memory.Get("value").String()
		}
	}
	maps.DeleteFunc(said, func(_, value string) bool { return value == "" })
	return said
}

func yesIf(is bool) string {
	if is {
		return "yes"
	}
	return ""
}

// history makes random changes, and records the last of each. All clones read one clock, so that is the one to win.
type history struct {
	*rand.Rand
	want  map[string]string
	count int
}

func (h *history) unique() string {
	h.count++
	return fmt.Sprintf("n%03d", h.count)
}

func (h *history) pick(beads map[string]gjson.Result) string {
	names := slices.Sorted(maps.Keys(beads))
	return names[h.IntN(len(names))]
}

func (h *history) create(c *clone, parent string, parentID string) {
	name := h.unique()
	c.cluster.Post(c.root()+"/beads", map[string]any{"title": name, "description": name, "parent": parentID, "inheritLabels": false}).OK()
	h.want[name+" title"], h.want[name+" priority"] = name, "2"
	if parent != "" {
		h.want[name+" edge "+parent] = "parent-child"
	}
}

func (h *history) edit(c *clone) {
	beads := c.beads()
	name, text := h.pick(beads), h.unique()
	b, api := beads[name], c.cluster
	path := c.root() + "/beads/" + b.Get("id").String()
	switch h.IntN(10) {
	case 0:
		h.create(c, "", "")
	case 1: // Every clone gives the first bead's children the same ids.
		h.create(c, "first", "p-1")
	case 2:
		api.Post(path+"/comments", map[string]string{"text": text}).OK()
		h.want[name+" comment "+text] = "yes"
	case 3, 4:
		closed := b.Get("status").String() == "closed"
		h.want[name+" closed"] = yesIf(!closed)
		if closed {
			api.Post(path+"/reopen", nil).OK()
		} else {
			api.Post(path+"/close", `{"force": true}`).OK()
		}
	case 5:
		label := fmt.Sprint("l", h.IntN(2))
		has := b.Get(`labels.#(=="` + label + `")`).Exists()
		api.Patch(path, map[string][]string{map[bool]string{false: "addLabels", true: "removeLabels"}[has]: {label}}).OK()
		h.want[name+" label "+label] = yesIf(!has)
	case 6:
		h.toggleEdge(c, beads, name)
	case 7:
		field := []string{"title", "notes"}[h.IntN(2)]
		api.Patch(path, map[string]string{field: text}).OK()
		h.want[name+" "+field] = text
	case 8:
		if b.Get("status").String() == "open" { // It must not undo a close that is made elsewhere.
			api.Patch(path, `{"status": "in_progress"}`).OK()
		}
	case 9:
		key := fmt.Sprint("k", h.IntN(2))
		api.Put(c.root()+"/memories/"+key, map[string]string{"value": text}).OK()
		h.want["memory "+key] = text
	}
}

// toggleEdge links a bead to an older one, so that no merge makes a cycle.
func (h *history) toggleEdge(c *clone, beads map[string]gjson.Result, name string) {
	other := h.pick(beads)
	name, other = max(name, other), min(name, other)
	if name == other || other == "first" {
		return
	}
	target := beads[other].Get("id").String()
	path := c.root() + "/beads/" + beads[name].Get("id").String() + "/dependencies/" + target
	if beads[name].Get(`dependencies.#(depends_on_id=="` + target + `")`).Exists() {
		c.cluster.Delete(path).OK()
		h.want[name+" edge "+other] = ""
	} else {
		c.cluster.Put(path, `{}`).OK()
		h.want[name+" edge "+other] = "blocks"
	}
}

// editByHand changes a line as bd or a person does, with no stamp. It syncs first, or the file could have no such line.
func (h *history) editByHand(c *clone) {
	c.sync()
	file := read(c.file())
	beads := byName(file)
	name := h.pick(beads)
	var fields map[string]any
	if err := json.Unmarshal([]byte(beads[name].Raw), &fields); err != nil {
		c.t.Fatal(err)
	}
	text := h.unique()
	fields["updated_at"] = time.Now()
	if h.IntN(2) == 0 {
		fields["notes"], h.want[name+" notes"] = text, text
	} else {
		comments, _ := fields["comments"].([]any)
		fields["comments"], h.want[name+" comment "+text] = append(comments, map[string]any{"text": text, "created_at": time.Now()}), "yes"
	}
	write(c.t, c.file(), strings.Replace(file, strings.TrimSpace(beads[name].Raw), string(testkit.Must(json.Marshal(fields))), 1))
	if h.IntN(2) == 0 {
		c.sync()
	}
}

func (h *history) pull(c, from *clone) {
	c.commit()
	c.git("pull", "-q", "--no-edit", []string{"--no-rebase", "--rebase"}[h.IntN(2)], from.dir, "main")
}

func threeClones(t *testing.T, cluster *controllertest.Cluster, projects [3]string) (clones []*clone) {
	t.Helper()
	for i, project := range projects {
		c := &clone{t, cluster, project, t.TempDir()}
		cluster.Call(http.MethodPut, c.root(), `{}`).OK()
		clones = append(clones, c)
		if i > 0 {
			c.git("clone", "-q", clones[0].dir, ".")
		} else {
			write(t, c.file(), `{"id":"p-1","title":"first","description":"first","priority":2,"created_at":"2020-01-01T00:00:00Z","updated_at":"2020-01-01T00:00:00Z"}`+"\n")
			write(t, filepath.Join(c.dir, ".beads", ".gitattributes"), "issues.jsonl merge=union\n")
			c.git("init", "-q", "-b", "main")
			c.git("add", ".")
			c.commit()
		}
		c.sync()
	}
	return clones
}

// Projects have nothing in common, so one for each clone is a controller for each.
func TestThreeClonesThatGitMergesInAnyOrderConvergeAndLoseNothing(t *testing.T) {
	testkit.SkipIfShort(t, "it merges many histories with git")
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		testkit.Lacks(t, "git", err)
	}
	cluster := controllertest.Start(t, controllertest.Options{})
	for _, controllers := range []string{"abc", "aab", "aaa"} {
		for seed := range *seeds {
			t.Run(fmt.Sprintf("%s-%d", controllers, seed), func(t *testing.T) {
				t.Parallel()
				var projects [3]string
				for i := range projects {
					projects[i] = fmt.Sprintf("%s-%d-%c", controllers, seed, controllers[i])
				}
				h := &history{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), want: map[string]string{"first title": "first", "first priority": "2"}}
				clones := threeClones(t, cluster, projects)
				for range 100 {
					switch c, step := clones[h.IntN(3)], h.IntN(20); {
					case step < 12:
						h.edit(c)
					case step < 13:
						h.editByHand(c)
					case step < 17:
						c.sync()
						c.commit()
					default: // It may be pulled from again before it is synced.
						h.pull(c, clones[h.IntN(3)])
					}
				}
				h.checkConvergence(t, clones)
			})
		}
	}
}

func (h *history) checkConvergence(t *testing.T, clones []*clone) {
	t.Helper()
	h.Shuffle(len(clones), func(i, j int) { clones[i], clones[j] = clones[j], clones[i] })
	for _, c := range clones {
		c.sync()
		c.commit()
	}
	// One clone takes in the others' work, and they then take what it made of that.
	for _, pair := range [][2]int{{0, 1}, {0, 2}, {1, 0}, {2, 0}} {
		c := clones[pair[0]]
		h.pull(c, clones[pair[1]])
		c.sync()
		c.commit()
	}
	maps.DeleteFunc(h.want, func(_, value string) bool { return value == "" })
	for _, c := range clones {
		if c.sync() {
			t.Errorf("%s has not settled", c.project)
		}
		if diff := cmp.Diff(h.want, facts(read(c.file()))); diff != "" {
			t.Fatalf("%s (-done +in its file):\n%s\n%s", c.project, diff, read(c.file()))
		}
		if diff := cmp.Diff(strings.Split(read(clones[0].file()), "\n"), strings.Split(read(c.file()), "\n")); diff != "" {
			t.Fatalf("the files differ:\n%s", diff)
		}
	}
}
