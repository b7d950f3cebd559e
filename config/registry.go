package config

import (
	"errors"
	"net/url"
	"time"
)

// Registry holds the settings of the Schema Registry that Avro records take their schemas from.
type Registry struct {
	URL    string `name:"registry-url" placeholder:"URL" help:"Confluent-compatible Schema Registry. Avro needs one; framed JSON does not."`
	CAFile string `name:"registry-ca-file" help:"PEM file of the authorities to trust for the registry, in place of the system's."`

	Username     string `name:"registry-username" help:"User, or API key, for basic authentication."`
	Password     Secret `name:"registry-password" help:"Password for basic authentication. Set it in the environment: other users can see a flag."`
	PasswordFile string `name:"registry-password-file" help:"File that holds the registry's password."`
	Token        Secret `name:"registry-token" help:"Bearer token. Set it in the environment: other users can see a flag."`
	TokenFile    string `name:"registry-token-file" help:"File that holds the bearer token. It is read for each request, so it may be renewed."`

	Timeout time.Duration `name:"registry-timeout" default:"10s" help:"How long one request to the registry may take. It is then retried."`
}

// Validate reports every invalid setting, by name. It never quotes the URL, which may hold a password.
func (r Registry) Validate() error {
	var p kafkaProblems
	if r.URL == "" {
		p.require(r == Registry{Timeout: r.Timeout}, "registry-url is empty, but another registry- setting is given")
		return errors.Join(p...)
	}
	u, err := url.Parse(r.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" {
		return errors.New("registry-url must be http:// or https://, a host, and at most a port and a path")
	}
	p.require(u.User == nil, "registry-url holds credentials; give them as registry-username and registry-password")
	p.require(r.CAFile == "" || u.Scheme == "https", "registry-ca-file is set, but registry-url is not https")
	if r.Username == "" {
		p.require(r.Password == "" && r.PasswordFile == "", "registry-username is empty, but a registry password is set")
		p.require(r.Token == "" || r.TokenFile == "", "registry-token and registry-token-file are both set; give one")
	} else {
		p.require((r.Password == "") != (r.PasswordFile == ""),
			"registry-username needs exactly one of registry-password and registry-password-file")
		p.require(r.Token == "" && r.TokenFile == "", "registry-username and a registry token are both set; give one")
	}
	p.duration("registry-timeout", r.Timeout, time.Millisecond)
	return errors.Join(p...)
}
