package task

// Kind is a kind of attempt that a coder can make, by the name that the attempt package gives it.
type Kind string

// The kinds.
const (
	Work     Kind = "work"
	Review   Kind = "review"
	Validate Kind = "validate"
	Plan     Kind = "plan"
)

// Kinds lists them.
var Kinds = []Kind{Work, Review, Validate, Plan}

// Data is all that a task is written from. Projects' templates name its fields, so none may be renamed.
type Data struct {
	Bead
	Project string
	Attempt int

	Parents  []Bead // the nearest first
	Results  []Bead // the closed beads that it has an edge to
	Children []Bead // its descendants, for a validator and after an attempt that waited for them
	Memories []Memory
	Comments []Comment // the oldest first

	Failure Failure
	// LastSummary is what its last attempt that succeeded said.
	LastSummary string
	Checkout    Checkout
	// Gate is the gate's command, as a shell takes it.
	Gate string
	// GateFolder is where it runs, from the top of the checkout, or "" for the top.
	GateFolder string
	HasBd      bool
	// KeepsFiles is true if it has an output folder.
	KeepsFiles bool

	// Summary is what the author of a change said of it. It and Diff are for a reviewer.
	Summary string
	Diff    string

	// Round counts from 1, and Verdicts are those of the rounds before. Both are for a validator.
	Round    int
	Verdicts []string

	// Planning is for a planner.
	Planning Planning

	// Write sets the rest. Omitted says which lists were too long to be given whole.
	Omitted []string
	// Default is Heddle's own task, which is Context and then Instructions.
	Default, Context, Instructions string
}

// Bead is the bead of the task, or one that it builds on.
type Bead struct {
	ID, Title, Type, Status                        string
	Priority                                       int
	Labels                                         []string
	Description, Design, AcceptanceCriteria, Notes string
	// Reason is why it closed, and Output is its worker's JSON.
	Reason, Output string
	// Params is its parameters as a JSON object, or "".
	Params string
	// Files says, for a result that has files, how many they are and where.
	Files string
}

// Memory is something that everyone who works on the project should know.
type Memory struct{ Key, Value string }

// Comment is a remark on the bead. Questions, answers and nudges are comments too.
type Comment struct {
	Author, Text string
	ByWorker     bool
	IsQuestion   bool
}

// Failure is how the last attempt went wrong. It is zero if none did.
type Failure struct{ Cause, Log string }

// Checkout is where the coder starts. It is zero without one.
type Checkout struct {
	Branch    string
	Resumed   bool // an earlier attempt's work is in it
	Conflicts []string
}
