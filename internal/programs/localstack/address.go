package localstack

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"os"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/controller"
)

const loopback = "127.0.0.1"

// urlOf gives the URL by which this host reaches a listener.
func urlOf(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if ip, err := netip.ParseAddr(host); host == "" || err == nil && ip.IsUnspecified() {
		host = loopback
	}
	return "http://" + net.JoinHostPort(host, port)
}

// UpAddress is where `heddle up` listens unless its flag says otherwise. It stays on loopback even if PORT is set,
// unlike serve's address. On a workstation PORT is often meant for another program.
func UpAddress() string {
	address := controller.DefaultListen
	if port := os.Getenv("PORT"); port != "" {
		address = net.JoinHostPort(loopback, port)
	}
	return cmp.Or(os.Getenv("HEDDLE_LISTEN"), address)
}

// dashboardURL is where a chat's links lead. Only `heddle up` is still there by the time that they are read.
func (s *Stack) dashboardURL() string {
	if s.Purpose == Up {
		return s.URL
	}
	return urlOf(cmp.Or(s.Home.read().UpAddress, UpAddress()))
}

// Invitation is what an agentd on another host needs to join.
type Invitation struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

type joinToken struct {
	ID     string `json:"id"`
	Secret string `json:"secret"`
}

// Exposed reports whether this process's stack listens beyond loopback.
func (s *Stack) Exposed() bool { return !s.parts.address.IP.IsLoopback() }

// Invite returns the same agent token from start to start, until it is revoked.
func (s *Stack) Invite(ctx context.Context) (Invitation, error) {
	address := *s.parts.address
	if address.IP.IsUnspecified() {
		address.IP = outwardIP()
	}
	join := s.Home.read().Join
	invitation := Invitation{URL: "http://" + address.String(), Token: join.Secret}
	for token, err := range s.parts.api.Tokens(ctx, client.ListTokensParams{}) {
		if err != nil || token.ID == join.ID {
			return invitation, err
		}
	}
	reply, err := s.parts.api.CreateTokenWithResponse(ctx, nil, client.NewToken{Role: client.RoleAgent, Name: "heddle up"})
	if err != nil {
		return Invitation{}, err
	}
	invitation.Token = reply.JSON201.Secret
	return invitation, s.Home.update(func(r *record) { r.Join = joinToken{ID: reply.JSON201.ID, Secret: reply.JSON201.Secret} })
}

// outwardIP guesses the address that other hosts know this one by. The system's
// own interfaces come before the bridges that Docker adds.
func outwardIP() net.IP {
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && network.IP.To4() != nil {
			return network.IP
		}
	}
	return net.ParseIP(loopback)
}
