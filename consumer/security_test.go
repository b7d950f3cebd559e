package consumer_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

func writeFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// selfSigned returns the files of a certificate that is its own authority.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	certFile, keyFile := selfSigned(t)
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	require.NoError(t, err)
	trusted := x509.NewCertPool()
	trusted.AddCert(pair.Leaf)
	both := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert}
	r := embedded(t, []kgo.Opt{kgo.DialTLSConfig(both)}, kfake.TLS(both)).withTopics()
	r.produce(texts("article")...)

	r.cfg.TLSCAFile, _ = selfSigned(t)
	require.ErrorContains(t, r.start(echo).wait(), "set tls-ca-file")
	r.cfg.TLSCAFile = keyFile
	require.ErrorContains(t, r.start(echo).wait(), "holds no PEM certificate")
	r.cfg.TLSCAFile = certFile
	require.ErrorContains(t, r.start(echo).wait(), "check tls-cert-file")

	r.cfg.TLSCertFile, r.cfg.TLSKeyFile = certFile, keyFile
	r.start(echo)
	r.awaitCommitted()
	assert.Equal(t, []string{"article"}, r.answered())
}

func withSASL(t *testing.T, opts ...kfake.Opt) *rig {
	t.Helper()
	admin := kgo.SASL(plain.Auth{User: "admin", Pass: "admin"}.AsMechanism())
	return embedded(t, []kgo.Opt{admin}, append(opts, kfake.EnableSASL(), kfake.Superuser("PLAIN", "admin", "admin"))...).withTopics()
}

func TestSASL(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			r := withSASL(t, kfake.Superuser(strings.ToUpper(mechanism), "worker", "hush right"))
			r.produce(texts("article")...)
			r.cfg.SASLMechanism, r.cfg.SASLUsername, r.cfg.SASLPassword = mechanism, "worker", "hush wrong\a"
			refused := r.start(echo)
			require.ErrorContains(t, refused.wait(), "sasl-username")
			r.cfg.SASLPassword = "hush wrong"
			wrong := r.start(echo)
			require.ErrorContains(t, wrong.wait(), "check sasl-username, the password")

			r.cfg.SASLPassword, r.cfg.SASLPasswordFile = "", writeFile(t, []byte("hush right\n"))
			w := r.start(echo)
			r.awaitCommitted()
			assert.Equal(t, []string{"article"}, r.answered())
			assert.NotContains(t, refused.err.Error()+wrong.err.Error()+wrong.logged()+w.logged(), "hush")
		})
	}
}

func TestMissingRightIsFoundBeforeAnyWork(t *testing.T) {
	t.Parallel()
	r := withSASL(t, kfake.EnableACLs(), kfake.User("PLAIN", "reader", "hush", kfake.ACL{
		Resource: kmsg.ACLResourceTypeTopic, Name: "*", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationRead, Allow: true,
	}))
	r.cfg.SASLMechanism, r.cfg.SASLUsername, r.cfg.SASLPassword = "plain", "reader", "hush"
	require.ErrorContains(t, r.start(echo).wait(), `topic "`+r.cfg.OutputTopic+`" is denied; grant this worker's principal Write`)
}
