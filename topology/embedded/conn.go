package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	maxRequestBytes = 100 << 20 // as in Kafka
	// Until it has signed in, a connection gets little memory and little time.
	maxStrangerBytes = 16 << 10
	signInTimeout    = 30 * time.Second
)

type listener struct {
	net.Listener
	advertised string
	disk       *disk
}

func listen(address, advertise string, d *disk) (*listener, error) {
	ln, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("the embedded broker cannot listen (--kafka-listen): %w", err)
	}
	if advertise == "" {
		advertise = ln.Addr().String()
	}
	if host, _, err := net.SplitHostPort(advertise); err != nil || host == "" || net.ParseIP(host).IsUnspecified() {
		ln.Close()
		return nil, fmt.Errorf("clients cannot be sent to %q: give --kafka-advertise the HOST:PORT that they reach", advertise)
	}
	return &listener{ln, advertise, d}, nil
}

// Addr is what kfake advertises.
func (l *listener) Addr() net.Addr { return hostPort(l.advertised) }

type hostPort string

func (hostPort) Network() string  { return "tcp" }
func (a hostPort) String() string { return string(a) }

// Accept rides out passing errors, such as running out of file descriptors,
// any of which would make kfake stop listening for good.
func (l *listener) Accept() (net.Conn, error) {
	for {
		c, err := l.Listener.Accept()
		if err == nil {
			_ = c.SetReadDeadline(time.Now().Add(signInTimeout))
			return &conn{Conn: c, disk: l.disk}, nil
		}
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// conn stands between a client and kfake. kfake would allocate whatever size a
// request claims, and panics on an unknown one, such as a browser's GET.
type conn struct {
	net.Conn
	disk   *disk
	unread []byte // the rest of a request that has been checked

	// A client is signed in once its credentials have been answered. Wrong ones
	// are not: kfake hangs up.
	requests             int64
	credentials, replies atomic.Int64 // which request had them, and how many are answered
}

func (c *conn) signedIn() bool {
	asked := c.credentials.Load()
	return asked > 0 && c.replies.Load() >= asked
}

var errRefused = errors.New("request refused")

func (c *conn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		var err error
		if c.unread, err = c.nextRequest(); err != nil {
			return 0, err
		}
	}
	n := copy(p, c.unread)
	if c.unread = c.unread[n:]; len(c.unread) == 0 {
		c.unread = nil
	}
	return n, nil
}

func (c *conn) nextRequest() ([]byte, error) {
	var head [8]byte // size, key, version
	if _, err := io.ReadFull(c.Conn, head[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[:])
	key, version := kmsg.Key(binary.BigEndian.Uint16(head[4:])), int16(binary.BigEndian.Uint16(head[6:]))
	trusted := c.signedIn()
	if size < 4 || size > maxRequestBytes || !trusted && size > maxStrangerBytes ||
		kmsg.RequestForKey(int16(key)) == nil || key == kmsg.EndTxn && version < 5 {
		return nil, errRefused
	}
	request := make([]byte, 4+size)
	if _, err := io.ReadFull(c.Conn, request[copy(request, head[:]):]); err != nil {
		return nil, err
	}
	switch c.requests++; {
	case key == kmsg.SASLAuthenticate:
		c.credentials.CompareAndSwap(0, c.requests)
	case key == kmsg.Produce && !trusted:
		return nil, errRefused
	case key == kmsg.Produce:
		return stampRequest(request, version, time.Now())
	}
	return request, nil
}

// Write holds a reply back until all that it could reflect is on disk. That
// goes for fetches too: a reader must not act on what a power cut could undo.
func (c *conn) Write(reply []byte) (int, error) {
	if err := c.disk.sync(); err != nil {
		return 0, err
	}
	if c.replies.Add(1) == c.credentials.Load() {
		_ = c.SetReadDeadline(time.Time{})
	}
	return c.Conn.Write(reply)
}

// refuseOldTransactions turns away clients that reuse one producer epoch for
// many transactions, which repair could not tell apart. Only they add
// partitions explicitly. nextRequest hangs up on any that gets further.
func refuseOldTransactions(cluster *kfake.Cluster) {
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.AddPartitionsToTxn}, Err: kerr.UnsupportedVersion, Count: -1})
}
