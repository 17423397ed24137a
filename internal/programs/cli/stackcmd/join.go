package stackcmd

import (
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/localstack"
	"github.com/heddle-run/heddle/internal/rules/identity"
	"github.com/heddle-run/heddle/internal/support/shell"
)

// join is what another host needs in order to work on a stack's projects. An agentd with no flags
// runs only containers, offers no secret and uses no repository, so most projects would pass it over.
type join struct {
	localstack.Invitation
	// Command starts agentd with what the projects' workers ask for.
	Command []string `json:"command"`

	// localProjects have a repository that is a folder of this host.
	localProjects []string
}

func newJoin(invitation localstack.Invitation, local localstack.Fleet, projects []client.Project) join {
	j := join{Invitation: invitation, Command: []string{"agentd"}}
	runtimes, repositories, secrets := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, project := range projects {
		if repository := project.Repository; repository != nil {
			repositories[repository.URL] = true
			if _, local := identity.LocalPath(repository.URL); local {
				j.localProjects = append(j.localProjects, project.Name)
			}
		}
		for _, worker := range project.Workers {
			runtime := agentd.Docker
			if worker.Image == "" {
				runtime = agentd.Process
			}
			runtimes[runtime] = true
			for _, secret := range worker.Secrets {
				secrets[secret] = true
			}
		}
	}
	if len(runtimes) == 0 { // No worker is known yet, so the host runs what the local agents do.
		runtimes[agentd.Process] = true
		if local.NoDocker == nil {
			runtimes[agentd.Docker] = true
		}
	}
	j.addFlag("--runtimes", runtimes)
	j.addFlag("--repositories", repositories)
	j.addFlag("--secrets", secrets)
	return j
}

func (j *join) addFlag(name string, values map[string]bool) {
	if len(values) > 0 {
		j.Command = append(j.Command, name, strings.Join(slices.Sorted(maps.Keys(values)), ","))
	}
}

func (j *join) print(con *console.Console, exposed bool) {
	con.Printf("\nTo add a host, run this on it:\n  HEDDLE_URL=%s HEDDLE_TOKEN=%s %s\n", j.URL, j.Token, shell.Line(j.Command...))
	con.Printf("The flags say what that host lets workers use. These suit the projects that are stored now.\n")
	for _, project := range j.localProjects {
		con.Printf("The repository of project %s is a folder of this host: for others to work on it, give it a URL.\n", project)
	}
	if exposed {
		con.Printf("This is plain HTTP, for a network that you trust.\n")
	} else {
		con.Printf("Only this host reaches that address: for others, use --listen 0.0.0.0:7420.\n")
	}
}
