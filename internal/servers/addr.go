package servers

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"sync"
)

// firstPort is above the ports that well-known servers default to.
const firstPort = 12000

// claims keeps the sockets of claim open: the collector would close them.
var claims struct {
	sync.Mutex
	sockets []net.PacketConn
}

// FreeAddr returns a free TCP address on 127.0.0.1 that no other call, in any
// process, returns while this process lives. Each call holds one descriptor.
//
// Listening on port 0 would pick from the ephemeral range, where any outgoing
// connection can take the port while its server is down.
func FreeAddr() (string, error) {
	low, high := ephemeralPorts()
	err := fmt.Errorf("the ephemeral range %d-%d leaves no room", low, high)
	for range 1000 {
		port := firstPort + rand.IntN(1<<16-firstPort)
		if low <= port && port <= high {
			continue
		}
		addr := fmt.Sprintf("127.0.0.1:%d", port)
		if err = claim(addr); err == nil {
			return addr, nil
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

// claim checks that addr is free, and marks it as taken by holding the UDP
// port of the same number. Unlike a lock file, the mark cannot outlive us.
func claim(addr string) error {
	udp, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	tcp, err := net.Listen("tcp", addr)
	if err != nil {
		udp.Close()
		return err
	}
	claims.Lock()
	defer claims.Unlock()
	claims.sockets = append(claims.sockets, udp)
	return tcp.Close()
}

func ephemeralPorts() (low, high int) {
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if _, err := fmt.Sscan(string(text), &low, &high); err != nil {
		return 49152, 65535 // the standard range, which macOS follows
	}
	return low, high
}

func freeAddrs(n int) ([]string, error) {
	addrs := make([]string, n)
	for i := range addrs {
		var err error
		if addrs[i], err = FreeAddr(); err != nil {
			return nil, err
		}
	}
	return addrs, nil
}
