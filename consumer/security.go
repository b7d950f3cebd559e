package consumer

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"byline/config"
)

// tlsConfig returns nil if no setting asks for TLS.
func tlsConfig(cfg config.Kafka) (*tls.Config, error) {
	if !cfg.UsesTLS() {
		return nil, nil
	}
	c := &tls.Config{ServerName: cfg.TLSServerName, MinVersion: tls.VersionTLS12}
	if cfg.TLSCAFile != "" {
		var err error
		if c.RootCAs, err = config.Authorities("tls-ca-file", cfg.TLSCAFile); err != nil {
			return nil, err
		}
	}
	if cfg.TLSCertFile != "" {
		// Read for each connection, so that a renewed certificate is picked up.
		c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(cfg.TLSCertFile, cfg.TLSKeyFile)
			if err != nil {
				return nil, fmt.Errorf("tls-cert-file %q with tls-key-file %q: %w", cfg.TLSCertFile, cfg.TLSKeyFile, err)
			}
			return &pair, nil
		}
		if _, err := c.GetClientCertificate(nil); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// saslMechanism returns nil if there is no authentication.
func saslMechanism(cfg config.Kafka) (sasl.Mechanism, error) {
	password, err := cfg.SASLPassword.Reveal("sasl-password-file", cfg.SASLPasswordFile)
	if err != nil {
		return nil, err
	}
	var hash scram.Algorithm
	switch cfg.SASLMechanism {
	case "plain":
		return plain.Mechanism{Username: cfg.SASLUsername, Password: password}, nil
	case "scram-sha-256":
		hash = scram.SHA256
	case "scram-sha-512":
		hash = scram.SHA512
	default:
		return nil, nil
	}
	mechanism, err := scram.Mechanism(hash, cfg.SASLUsername, password)
	if err != nil {
		// The library's error may quote the password.
		return nil, errors.New("sasl-username or the password holds a character that SCRAM forbids, such as a control character")
	}
	return mechanism, nil
}
