package config

import (
	"crypto/x509"
	"fmt"
	"os"
	"strings"
)

// Secret is a string that is masked wherever it is printed, logged or
// marshalled. Reveal gives its text.
type Secret string

const masked = "[secret]"

func (Secret) String() string { return masked }

// GoString masks the secret under %#v.
func (Secret) GoString() string { return masked }

// MarshalText masks the secret in JSON, YAML and structured logs.
func (Secret) MarshalText() ([]byte, error) { return []byte(masked), nil }

// Reveal returns the secret, or the contents of file if one is named. Errors
// name setting, the one that gave the file.
func (s Secret) Reveal(setting, file string) (string, error) {
	if file == "" {
		return string(s), nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", setting, err)
	}
	if line := strings.TrimRight(string(content), "\r\n"); line != "" {
		return line, nil
	}
	return "", fmt.Errorf("%s %q is empty", setting, file)
}

// Authorities reads the PEM file of trusted certificates that a setting names.
func Authorities(setting, file string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s %q holds no PEM certificate", setting, file)
	}
	return pool, nil
}
