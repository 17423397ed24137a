package dispatch

import "slices"

// Folder is where a project's files are, and how to know another clone of them. It is stored in this form.
// The controller only stores it. Clients judge whether a folder may use the project, since only they can ask git
// whether a repository has a commit.
type Folder struct {
	Host      string   `json:"host,omitempty"`
	Path      string   `json:"path"`
	Subfolder string   `json:"subfolder,omitempty"`
	Roots     []string `json:"roots,omitempty"`
	Remotes   []string `json:"remotes,omitempty"`
}

// Equal reports whether both say the same.
func (f *Folder) Equal(other *Folder) bool {
	return f.Host == other.Host && f.Path == other.Path && f.Subfolder == other.Subfolder &&
		slices.Equal(f.Roots, other.Roots) && slices.Equal(f.Remotes, other.Remotes)
}

func (f *Folder) String() string {
	if f.Host == "" {
		return "the folder " + f.Path
	}
	return "the folder " + f.Path + " on " + f.Host
}
