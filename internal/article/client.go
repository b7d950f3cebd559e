package article

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"byline/config"
)

const maxAnswerBytes = 4 << 20

// ErrAccess marks denied credentials and an untrusted certificate, which waiting does not heal.
var ErrAccess = errors.New("no access to the schema registry")

var errNotRegistered = errors.New("the registry does not have it")

// notRegisteredCodes mean no such subject, version or schema. A 404 without one comes from a proxy or
// a wrong URL, and says nothing of the record.
var notRegisteredCodes = []int{40401, 40402, 40403}

// registered is a schema as the registry serves it.
type registered struct {
	Schema     string      `json:"schema"`
	Type       string      `json:"schemaType"` // "" means Avro
	References []reference `json:"references"`
	ErrorCode  int         `json:"error_code"`
}

type reference struct {
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// registryClient makes single requests. Its errors never quote an answer, which may echo credentials.
type registryClient struct {
	cfg  config.Registry
	http *http.Client
}

func newRegistryClient(cfg config.Registry) (*registryClient, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if cfg.CAFile != "" {
		authorities, err := config.Authorities("registry-ca-file", cfg.CAFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	}
	c := &registryClient{cfg, &http.Client{
		Transport: transport,
		Timeout:   cfg.Timeout,
		// Credentials go to the configured address and no other.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	return c, c.authorize(&http.Request{Header: http.Header{}})
}

// authorize reads a secret's file each time, so that a renewed one is picked up.
func (c *registryClient) authorize(request *http.Request) error {
	if c.cfg.Username != "" {
		password, err := c.cfg.Password.Reveal("registry-password-file", c.cfg.PasswordFile)
		request.SetBasicAuth(c.cfg.Username, password)
		return err
	}
	token, err := c.cfg.Token.Reveal("registry-token-file", c.cfg.TokenFile)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	}
	return err
}

// send returns a response only if the registry was able and willing to give one.
func (c *registryClient) send(ctx context.Context, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(c.cfg.URL, "/")+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	if err := c.authorize(request); err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w: %w; set registry-ca-file to the authority that signed the registry's certificate", ErrAccess, err)
	} else if err != nil {
		return nil, fmt.Errorf("%w; check that the registry runs at registry-url", err)
	}
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		err = fmt.Errorf("%w: it answers HTTP %d; check registry-username and the password, or the token, and their right to read schemas", ErrAccess, status)
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		err = fmt.Errorf("the registry is unavailable (HTTP %d)", status)
	default:
		return response, nil
	}
	response.Body.Close()
	return nil, err
}

// probe asks for no schema, as the credentials may be good for some subjects only.
func (c *registryClient) probe(ctx context.Context) error {
	response, err := c.send(ctx, "/schemas/types")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the answer is HTTP %d; check registry-url", response.StatusCode)
	}
	return nil
}

func (c *registryClient) get(ctx context.Context, path string) (s registered, err error) {
	response, err := c.send(ctx, path)
	if err != nil {
		return s, err
	}
	defer response.Body.Close()
	body := &io.LimitedReader{R: response.Body, N: maxAnswerBytes}
	readable := json.NewDecoder(body).Decode(&s) == nil

	switch status := response.StatusCode; {
	case status == http.StatusOK && readable && s.Schema != "":
		return s, nil
	case status == http.StatusOK && body.N == 0 && strings.Contains(response.Header.Get("Content-Type"), "json"):
		return s, errorf(CauseUnsupportedFormat, "the schema is larger than %d bytes", maxAnswerBytes)
	case status == http.StatusNotFound && slices.Contains(notRegisteredCodes, s.ErrorCode):
		return s, errNotRegistered
	default:
		return s, fmt.Errorf("the answer (HTTP %d) is not a schema; check registry-url", status)
	}
}
