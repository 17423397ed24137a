package peer

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// MaxWorkerBytes bounds a worker as JSON: it travels in sync replies, once for each new peer.
const MaxWorkerBytes = 256 << 10

// DefaultCheckoutPath is where a container has its checkout, unless its worker's workdir is absolute.
const DefaultCheckoutPath = "/workspace"

// Worker is what a peer runs, and where it may. It is stored and sent in this form.
type Worker struct {
	Coder       coder.Name `json:"coder,omitempty"`
	Model       string     `json:"model,omitempty"`
	Unconfined  bool       `json:"unconfined,omitempty"`
	RetryWorker string     `json:"retryWorker,omitempty"`

	Image        string             `json:"image,omitempty"`
	Command      []string           `json:"command,omitempty"`
	Entrypoint   []string           `json:"entrypoint,omitempty"`
	Env          map[string]string  `json:"env,omitempty"`
	Secrets      []string           `json:"secrets,omitempty"`
	Workdir      string             `json:"workdir,omitempty"`
	Upload       []string           `json:"upload,omitempty"`   // as it was typed
	UploadID     string             `json:"uploadId,omitempty"` // the file set that was made of those paths
	Checkout     *bool              `json:"checkout,omitempty"` // nil: it has one if its project has a repository
	Timeout      duration.Duration  `json:"timeout,omitempty"`
	StartTimeout duration.Duration  `json:"startTimeout,omitempty"`
	IdleTimeout  *duration.Duration `json:"idleTimeout,omitempty"` // 0 is none, and nil the default for its coder
	StopGrace    *duration.Duration `json:"stopGrace,omitempty"`   // 0 is an immediate kill, and nil the agent's default
	User         string             `json:"user,omitempty"`
	Network      string             `json:"network,omitempty"`
	CPUs         float64            `json:"cpus,omitempty"`
	Memory       string             `json:"memory,omitempty"`
	GPUs         int                `json:"gpus,omitempty"`
	ShmSize      string             `json:"shmSize,omitempty"`
	Capabilities []string           `json:"capabilities,omitempty"`
	Mounts       []Mount            `json:"mounts,omitempty"`
	Files        map[string]string  `json:"files,omitempty"`
	HealthCheck  *HealthCheck       `json:"healthCheck,omitempty"`

	Placement   placement.Strategy `json:"placement,omitempty"`
	AgentID     string             `json:"agentId,omitempty"`
	AgentLabels []string           `json:"agentLabels,omitempty"`
}

// fieldRule says what a worker's use of a field asks of the agent that runs it.
type fieldRule struct {
	name          string
	used          bool
	containerOnly bool
	// feature keeps the worker off an older agentd, which would ignore the field.
	feature placement.Feature
}

// fieldRules has a line for each field that only a container can have, or that not every agentd knows.
func (w *Worker) fieldRules() []fieldRule {
	return []fieldRule{
		{name: "entrypoint", used: len(w.Entrypoint) > 0, containerOnly: true},
		{name: "user", used: w.User != "", containerOnly: true},
		{name: "network", used: w.Network != "", containerOnly: true},
		{name: "cpus", used: w.CPUs != 0, containerOnly: true},
		{name: "memory", used: w.Memory != "", containerOnly: true},
		{name: "shmSize", used: w.ShmSize != "", containerOnly: true, feature: placement.ShmSize},
		{name: "capabilities", used: len(w.Capabilities) > 0, containerOnly: true},
		{name: "mounts", used: len(w.Mounts) > 0, containerOnly: true, feature: placement.BindMounts},
		{name: "files", used: len(w.Files) > 0, containerOnly: true},
		{name: "healthCheck", used: w.HealthCheck != nil, containerOnly: true},
		{name: "stopGrace", used: w.StopGrace != nil && *w.StopGrace == 0, feature: placement.ImmediateStop},
		{name: "upload", used: w.HasUpload(), feature: placement.Files},
		{name: "coder", used: w.Coder != "", feature: placement.Coder(string(w.Coder))},
		{name: "idleTimeout", used: w.IdleTimeout != nil && *w.IdleTimeout > 0, feature: placement.IdleTimeout},
	}
}

// Mount binds a path of the host into a container.
type Mount struct {
	Source   string `json:"source"`
	Target   string `json:"target"`
	ReadOnly bool   `json:"readOnly,omitempty"`
}

// HealthCheck is a command that the engine runs inside a container.
type HealthCheck struct {
	Command  []string          `json:"command"`
	Interval duration.Duration `json:"interval,omitempty"`
}

// Spec is a worker in the form that peers refer to: its JSON, named by its hash.
type Spec struct {
	ID   string
	JSON json.RawMessage
	GPUs int
}

// Spec freezes the worker, so that later changes to it do not reach a peer that is already reserved.
func (w *Worker) Spec() Spec {
	text, _ := json.Marshal(w) // it came from JSON, so this cannot fail
	sum := sha256.Sum256(text)
	return Spec{ID: hex.EncodeToString(sum[:12]), JSON: text, GPUs: w.GPUs}
}

// Needs says which agents can run the worker.
func (w *Worker) Needs() placement.Needs {
	runtime := "docker"
	if w.Image == "" {
		runtime = "process"
	}
	return placement.Needs{
		Spec: w.Spec().ID, Runtime: runtime, AgentID: w.AgentID, Labels: w.AgentLabels, Secrets: w.Secrets, Features: w.features(),
		Capabilities: CapabilityNames(w.Capabilities), HostNetwork: SharesNetwork(w.Network), CPUs: w.CPUs, Memory: w.memoryBytes(), GPUs: w.GPUs,
	}
}

// features lists those that an agent must have to run the worker as it is written.
func (w *Worker) features() (needed []placement.Feature) {
	for _, f := range w.fieldRules() {
		if f.used && f.feature != "" {
			needed = append(needed, f.feature)
		}
	}
	return needed
}

// Check refuses a worker that no agent could start. hasRepository says whether there is anything to check out.
// The error joins the mistakes of all its fields.
func (w *Worker) Check(hasRepository bool) error {
	if size := len(w.Spec().JSON); size > MaxWorkerBytes {
		return problem.Invalidf("it takes %d KiB, and the limit is %d KiB", size>>10, MaxWorkerBytes>>10)
	}
	checkRuntime := w.checkContainer
	if w.Image == "" {
		checkRuntime = w.checkProcess
	}
	return errors.Join(w.checkCoder(), checkRuntime(), w.checkUpload(), w.checkFolder(hasRepository), w.checkVariables(), w.checkGPUs(), problem.Under(w.Placement.Check(), "placement"))
}

// ChecksOut reports whether the worker starts in a checkout.
func (w *Worker) ChecksOut(hasRepository bool) bool {
	return hasRepository && (w.Checkout == nil || *w.Checkout)
}

func (w *Worker) checkFolder(hasRepository bool) error {
	workdir, checksOut := path.Clean(w.Workdir), w.ChecksOut(hasRepository)
	switch {
	case w.Checkout != nil && *w.Checkout && !hasRepository:
		return problem.Invalidf("there is no repository to check out").At("checkout")
	case !checksOut && !w.HasUpload() && w.Image == "" && filepath.IsLocal(workdir) && workdir != ".":
		return problem.Invalidf("%q would be inside the empty folder that a host process is given: write an absolute path", w.Workdir).At("workdir")
	case checksOut && !filepath.IsLocal(workdir) && (w.Image == "" || !path.IsAbs(workdir) || workdir == "/"):
		return problem.Invalidf("%q is not a folder of the checkout: write a path inside it, or checkout: false", w.Workdir).At("workdir")
	case checksOut && w.Image != "":
		return w.checkCheckoutIsAlone()
	}
	return nil
}

// CheckoutPath is where a container has its checkout, and its upload.
func (w *Worker) CheckoutPath() string {
	if path.IsAbs(w.Workdir) {
		return path.Clean(w.Workdir)
	}
	return DefaultCheckoutPath
}

// checkCheckoutIsAlone refuses whatever else would be in a container's checkout, since that would be taken for the worker's change.
func (w *Worker) checkCheckoutIsAlone() error {
	root := w.CheckoutPath()
	inside := func(name string) bool { return within(path.Clean(name), root) }
	refusal := problem.Invalidf("it is in the checkout, %s, which must hold nothing else: put it elsewhere, or write checkout: false", root)
	if overlapsHeddleFiles(root) {
		return heddleFilesConflict(root).At("workdir")
	}
	if i := slices.IndexFunc(w.Mounts, func(m Mount) bool { return inside(m.Target) }); i >= 0 {
		return refusal.At("mounts", i, "target")
	}
	for _, name := range slices.Sorted(maps.Keys(w.Files)) {
		if inside(name) {
			return refusal.At("files", name)
		}
	}
	return nil
}

func (w *Worker) checkProcess() error {
	if w.Program() == "" {
		return problem.Invalidf("it needs an image, or a command to run as a host process")
	}
	var mistakes []error
	for _, f := range w.fieldRules() {
		if f.used && f.containerOnly {
			mistakes = append(mistakes, problem.Invalidf("only a container can have this, and there is no image").At(f.name))
		}
	}
	return errors.Join(mistakes...)
}

// reservedVariables are set by Heddle for every peer that they apply to.
var reservedVariables = []string{
	"HEDDLE_URL", "HEDDLE_TOKEN", "HEDDLE_PROJECT", "HEDDLE_BEAD_ID", "HEDDLE_ATTEMPT", "HEDDLE_BEAD_FILE", "HEDDLE_RESULT_FILE",
	"HEDDLE_PEER_ID", "HEDDLE_AGENT_ID", "HEDDLE_RUN_ID", "HEDDLE_GROUP", "HEDDLE_INDEX",
}

func (w *Worker) checkVariables() error {
	check := func(name string) error {
		switch {
		case name == "" || strings.ContainsAny(name, "= \t\n"):
			return problem.Invalidf("%q cannot name a variable", name)
		case slices.Contains(reservedVariables, name):
			return problem.Invalidf("Heddle sets %s itself", name)
		}
		return nil
	}
	var mistakes []error
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		mistakes = append(mistakes, problem.Under(check(name), "env", name))
	}
	for i, name := range w.Secrets {
		mistakes = append(mistakes, problem.Under(check(name), "secrets", i))
	}
	return errors.Join(mistakes...)
}
