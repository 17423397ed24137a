package controller

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/server/retention"
)

func TestSettingsComeFromTheEnvironment(t *testing.T) {
	for name, value := range map[string]string{
		"HEDDLE_DATABASE_URL": "", "DATABASE_URL": "postgres://db/heddle", "HEDDLE_LISTEN": "", "PORT": "8080",
		"HEDDLE_KEEP_LOGS": "12h", "HEDDLE_KEEP_PEERS": "7d", "HEDDLE_KEEP_EVENTS": "forever",
	} {
		t.Setenv(name, value)
	}
	cfg, err := ConfigFromEnv()
	want := retention.Policy{Logs: retention.Age(12 * time.Hour), Peers: 7 * retention.Day, Events: retention.Forever}
	if err != nil || cfg.Policy != want || cfg.Listen != ":8080" || cfg.DatabaseURL != "postgres://db/heddle" {
		t.Fatalf("got %+v, %v", cfg, err)
	}
}

func TestABadSettingIsNamedAndNoSecretIsShown(t *testing.T) {
	for _, setting := range []string{
		"HEDDLE_ADMIN_TOKEN=short-secret", "HEDDLE_DATABASE_URL=", "HEDDLE_DATABASE_URL=postgres://me:my secret@db:port/heddle",
		"HEDDLE_AUTO_MIGRATE=perhaps", "HEDDLE_ONLINE_WINDOW=10", "HEDDLE_LOST_AFTER=1s", "HEDDLE_CLIENT_TIMEOUT=-1s", "HEDDLE_UPLOAD_MIB=-1",
		"HEDDLE_KEEP_LOGS=0", "HEDDLE_KEEP_PEERS=-1d", "HEDDLE_KEEP_EVENTS=30", "HEDDLE_TLS_CERT_FILE=alone.pem", "HEDDLE_TLS_KEY_FILE=alone.pem",
	} {
		t.Run(setting, func(t *testing.T) {
			t.Setenv("HEDDLE_ADMIN_TOKEN", "a-secret-that-is-long-enough")
			t.Setenv("HEDDLE_DATABASE_URL", "host="+t.TempDir())
			t.Setenv("DATABASE_URL", "")
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
			cfg, err := ConfigFromEnv()
			if err == nil {
				_, err = New(t.Context(), cfg, slog.New(slog.DiscardHandler))
			}
			if err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got %v", err)
			}
		})
	}
}
