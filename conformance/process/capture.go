package process

import (
	"bytes"
	"crypto/rand"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// OutputLimit is how many bytes a tree may write to one stream.
const OutputLimit = 1 << 20

// capture collects one output stream. End of file cannot say when a program's output is complete, because a daemon may
// keep the pipe open. So once the program has exited, a sentinel is sent down the pipe behind all that it wrote.
type capture struct {
	reader, writer *os.File
	sentinel       []byte
	drained        chan struct{}
	flooded        atomic.Bool

	mu   sync.Mutex
	data []byte
}

func newCapture() (*capture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	return &capture{reader: reader, writer: writer, sentinel: []byte(rand.Text()), drained: make(chan struct{})}, nil
}

func (c *capture) collect(onFlood func()) {
	markDrained := sync.OnceFunc(func() { close(c.drained) })
	defer markDrained()
	defer c.reader.Close()
	chunk := make([]byte, 32<<10)
	for {
		n, err := c.reader.Read(chunk)
		size, sawSentinel := c.add(chunk[:n])
		if size > OutputLimit {
			c.flooded.Store(true)
			onFlood()
			return
		}
		if sawSentinel {
			markDrained()
		}
		if err != nil {
			return
		}
	}
}

func (c *capture) add(chunk []byte) (size int, sawSentinel bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	from := max(0, len(c.data)-len(c.sentinel))
	c.data = append(c.data, chunk...)
	at := bytes.Index(c.data[from:], c.sentinel)
	if at >= 0 {
		c.data = slices.Delete(c.data, from+at, from+at+len(c.sentinel))
	}
	return len(c.data), at >= 0
}

func (c *capture) drain() {
	_, _ = c.writer.Write(c.sentinel) // It fails only when collect has already returned.
	<-c.drained
}

func (c *capture) text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.data)
}

func (c *capture) close() {
	c.writer.Close()
	go c.reader.Close() // On Windows this waits for a read in progress.
}
