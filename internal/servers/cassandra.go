package servers

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"io"
	"log"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"text/template"

	"github.com/gocql/gocql"
)

var (
	//go:embed cassandra/pom.xml
	cassandraPOM []byte
	//go:embed cassandra/cassandra.yaml cassandra/jvm.options cassandra/logback.xml
	cassandraFiles     embed.FS
	cassandraTemplates = template.Must(template.ParseFS(cassandraFiles, "cassandra/*"))
)

// CassandraOptions describes a server.
type CassandraOptions struct {
	// Secure demands a login and offers TLS. Clients without TLS still work,
	// on the same port.
	Secure bool
}

// Cassandra is a running one-node cluster, in the data centre "datacenter1".
// Killing it loses no acknowledged write.
type Cassandra struct {
	*Node
	Addr string

	// These are set only for a secure server.
	CAFile, User, Password string
}

// StartCassandra starts a new server in dir/cassandra, and returns when a
// client can log in and query it.
func StartCassandra(ctx context.Context, dir string, opts CassandraOptions) (*Cassandra, error) {
	c := new(Cassandra)
	if err := c.start(ctx, dir, opts); err != nil {
		return nil, fmt.Errorf("start Cassandra: %w", err)
	}
	return c, nil
}

// Close kills the server.
func (c *Cassandra) Close() { c.Kill() }

func (c *Cassandra) start(ctx context.Context, dir string, opts CassandraOptions) error {
	lib, err := jars(ctx, "cassandra", cassandraPOM)
	if err != nil {
		return err
	}
	if dir, err = newDir(dir, "cassandra"); err != nil {
		return err
	}
	addrs, err := freeAddrs(2)
	if err != nil {
		return err
	}
	c.Addr = addrs[0]

	var settings struct{ NativePort, StoragePort, KeyStore string }
	_, settings.NativePort, _ = net.SplitHostPort(addrs[0])
	_, settings.StoragePort, _ = net.SplitHostPort(addrs[1])
	if opts.Secure {
		c.User, c.Password = "cassandra", "cassandra" // the built-in superuser
		if c.CAFile, settings.KeyStore, err = writeCerts(dir); err != nil {
			return err
		}
	}
	for _, t := range cassandraTemplates.Templates() {
		var text bytes.Buffer
		if err := t.Execute(&text, settings); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, t.Name()), text.Bytes(), 0o644); err != nil {
			return err
		}
	}

	config := url.URL{Scheme: "file", Path: filepath.Join(dir, "cassandra.yaml")}
	c.Node = &Node{
		dir: dir,
		argv: java(dir, lib, "@jvm.options", "-javaagent:"+filepath.Join(lib, "jamm-0.4.0.jar"),
			"-Dcassandra.config="+config.String(), "org.apache.cassandra.service.CassandraDaemon"),
		probe: c.query,
	}
	return c.Start(ctx)
}

// query logs in and reads a row. An open port is not enough, because the
// superuser is created in the background.
func (c *Cassandra) query(ctx context.Context) error {
	cluster := gocql.NewCluster(c.Addr)
	cluster.ConnectTimeout, cluster.Timeout = probeTimeout, probeTimeout
	cluster.NumConns = 1
	cluster.Logger = log.New(io.Discard, "", 0)
	cluster.Authenticator = gocql.PasswordAuthenticator{Username: c.User, Password: c.Password}
	session, err := cluster.CreateSession()
	if err != nil {
		return err
	}
	defer session.Close()
	return session.Query("SELECT key FROM system.local").WithContext(ctx).Exec()
}
