// Package docker runs peers as containers, through the Engine API.
package docker

// The labels of a peer's container. Only a container that has this installation's and this agent's is ever touched.
const (
	LabelInstallation = "run.heddle.installation"
	LabelAgent        = "run.heddle.agent"
	LabelPeer         = "run.heddle.peer"
)
