package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

// certify writes cert.pem and key.pem for loopback, and the new private CA that signed them under the given name.
func certify(t *testing.T, dir, caName string) (trust string) {
	t.Helper()
	caKey, key := testkit.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), testkit.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	until := time.Now().Add(time.Hour)
	ca := &x509.Certificate{Subject: pkix.Name{CommonName: caName}, NotAfter: until, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	leaf := &x509.Certificate{NotAfter: until, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	for name, block := range map[string]*pem.Block{
		caName:     {Type: "CERTIFICATE", Bytes: testkit.Must(x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey))},
		"cert.pem": {Type: "CERTIFICATE", Bytes: testkit.Must(x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey))},
		"key.pem":  {Type: "PRIVATE KEY", Bytes: testkit.Must(x509.MarshalPKCS8PrivateKey(key))},
	} {
		if err := os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return "SSL_CERT_FILE=" + filepath.Join(dir, caName)
}

func TestWorkRunsOverTLSWithAPrivateCAAndShowsNoToken(t *testing.T) {
	if runtime.GOOS != "linux" {
		testkit.Lacks(t, "SSL_CERT_FILE", errors.New("this system trusts its keychain instead"))
	}
	t.Parallel()
	dir, address, token := rig.Dir(t), rig.FreeAddress(), rand.Text()
	trust := certify(t, dir, "first-ca.pem")
	replica := rig.Start(t, "heddle", []string{
		"HEDDLE_DATABASE_URL=" + pgtest.URL(t), "HEDDLE_ADMIN_TOKEN=" + token, "HEDDLE_LISTEN=" + address,
		"HEDDLE_TLS_CERT_FILE=" + filepath.Join(dir, "cert.pem"), "HEDDLE_TLS_KEY_FILE=" + filepath.Join(dir, "key.pem"),
	}, "serve")
	replica.Await("https://" + address)
	rig.Start(t, "heddle", []string{"HEDDLE_LISTEN=" + address, "HEDDLE_TLS_CERT_FILE=cert.pem"}, "serve", "--check").Exits(0)
	caller := []string{"HEDDLE_URL=https://" + address, "HEDDLE_TOKEN=" + token}
	heddle := func(trust string, args ...string) *rig.Process {
		return rig.Start(t, "heddle", slices.Concat(caller, []string{trust}), args...)
	}
	agent := rig.Start(t, "agentd", slices.Concat(caller, []string{trust, "HEDDLE_AGENT_RUNTIMES=process", "HEDDLE_AGENT_STATE_DIR=" + rig.Dir(t)}), "--verbose")

	heddle(trust, "run", rig.Folder(t, map[string]string{"heddle.yaml": `
name: secure
workers: {default: {command: [sh, -ec, 'echo "my token is $HEDDLE_TOKEN"; bd show "$HEDDLE_BEAD_ID"']}}
dispatch: {maxAttempts: 1}
beads: [{id: one, title: Call home}]
`})).Exits(0)
	log := heddle(trust, "logs", "1").Exits(0, "my token is", "Call home").Output()
	if all := log + agent.Output() + replica.Output(); strings.Contains(all, token) || strings.Contains(all, "hp_1_") {
		t.Errorf("a token shows in:\n%s", all)
	}

	renewed := certify(t, dir, "second-ca.pem")
	testkit.Eventually(t, func() error {
		if command := heddle(renewed, "token", "list"); command.Wait() != 0 {
			return errors.New(command.Output())
		}
		return nil
	})
	heddle(trust, "token", "list").Exits(1, "unknown authority")
}
