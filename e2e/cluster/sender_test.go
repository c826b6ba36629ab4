//go:build cluster

package cluster

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sdgate/sdgate/internal/sdtest"
)

// sender pushes to a collection through the public Service. Each push is a resource of its own,
// and is repeated only until it gets a 200, so nothing can make up for its loss after that.
type sender struct {
	n             *namespace
	url           string
	next, repeats atomic.Int64

	mu       sync.Mutex
	accepted map[string]string
}

func newSender(n *namespace, collection string) *sender {
	path := "/api/v1/namespaces/" + n.name + "/services/sdgate:http/proxy/push/" + collection
	return &sender{n: n, url: n.proxy(path) + path, accepted: map[string]string{}}
}

// proxy returns a loopback URL that leads to one path of the API server, until the test ends.
func (n *namespace) proxy(path string) string {
	n.t.Helper()
	cmd := exec.CommandContext(n.t.Context(), "kubectl", "proxy", "--port=0", "--accept-paths=^"+path+"$")
	out, err := cmd.StdoutPipe()
	sdtest.Must(n.t, err)
	sdtest.Must(n.t, cmd.Start())
	n.t.Cleanup(func() { _ = cmd.Wait() }) // it is killed with the context

	line, err := bufio.NewReader(out).ReadString('\n')
	address, found := strings.CutPrefix(strings.TrimSpace(line), "Starting to serve on ")
	if !found {
		n.t.Fatalf("kubectl proxy printed %q: %v", line, err)
	}
	return "http://" + address
}

// run pushes until the context ends. The push that is under way then is seen through.
func (s *sender) run(ctx context.Context) {
	for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
		number := s.next.Add(1)
		resource, value := fmt.Sprint("http://example.org/pushed/", number), fmt.Sprint("push ", number)
		for began := time.Now(); ; <-tick {
			err := s.push(resource, value)
			if err == nil {
				break
			}
			if time.Since(began) > awaitTimeout {
				s.n.t.Errorf("pushed %s in vain for %s: %v", resource, awaitTimeout, err)
				return
			}
			s.repeats.Add(1)
		}
	}
}

const pushedFeed = `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:s="http://www.egovpt.org/sdshare">
<s:ServerSrcLocatorPrefix>http://example.org/</s:ServerSrcLocatorPrefix>
<entry><id>%[1]s</id><s:TopicSI>%[1]s</s:TopicSI><content type="application/rdf+xml">%[2]s</content></entry>
</feed>`

func (s *sender) push(resource, value string) error {
	client := http.Client{Timeout: 5 * time.Second}
	feed := fmt.Sprintf(pushedFeed, resource, sdtest.Fragment(resource, value))
	resp, err := client.Post(s.url, "application/atom+xml", strings.NewReader(feed))
	if err != nil {
		return err
	}
	_ = resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the answer is %s", resp.Status)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accepted[resource] = value
	return nil
}

// state returns the value of every resource whose push got a 200.
func (s *sender) state() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.accepted)
}
