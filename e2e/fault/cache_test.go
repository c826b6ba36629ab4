//go:build linux

package fault

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sdgate/sdgate/e2e/rig"
	"github.com/sdgate/sdgate/internal/corpus"
	"github.com/sdgate/sdgate/internal/sdtest"
)

// Each cache keeps what it is given for 4 s, unless the source says otherwise.
func varnish(t *testing.T, listen, source string) *exec.Cmd {
	return exec.Command(corpus.Tool(t, "varnishd"), "-F", "-j", "none", "-T", "none", "-n", t.TempDir(), "-a", listen, "-b", source, "-t", "4")
}

func nginx(t *testing.T, listen, source string) *exec.Cmd {
	dir := t.TempDir()
	conf := strings.NewReplacer("DIR", dir, "LISTEN", listen, "SOURCE", source).Replace(`
		daemon off; master_process off; pid DIR/pid; events {}
		http {
			access_log off; proxy_cache_path DIR/cache keys_zone=all:1m;
			client_body_temp_path DIR; proxy_temp_path DIR; fastcgi_temp_path DIR; uwsgi_temp_path DIR; scgi_temp_path DIR;
			server {
				listen LISTEN;
				location / { proxy_pass http://SOURCE; proxy_set_header Host $http_host; proxy_cache all; proxy_cache_valid any 4s; }
			}
		}`)
	sdtest.Must(t, os.WriteFile(filepath.Join(dir, "conf"), []byte(conf), 0o600))
	return exec.Command(corpus.Tool(t, "nginx"), "-e", "stderr", "-c", filepath.Join(dir, "conf"))
}

func startCache(t *testing.T, cache func(*testing.T, string, string) *exec.Cmd, source *sdtest.Source) (url string) {
	address := rig.Reserve(t).String()
	command := cache(t, address, strings.TrimPrefix(source.Address(""), "http://"))
	sdtest.Must(t, command.Start())
	t.Cleanup(func() { _, _ = command.Process.Signal(syscall.SIGTERM), command.Wait() })
	return "http://" + address + string(sdtest.CollectionFeed)
}

func TestASubscriberEndsEqualToASourceBehindACache(t *testing.T) {
	t.Parallel()
	corpus.Tool(t, "nginx")
	var running sync.WaitGroup // they only wait, so they need not share the cores
	defer running.Wait()
	for name, cache := range map[string]func(*testing.T, string, string) *exec.Cmd{"varnish": varnish, "nginx": nginx} {
		for _, control := range []string{"", "max-age=5"} {
			running.Go(func() {
				t.Run(name+" "+control, func(t *testing.T) { followThrough(t, cache, control) })
			})
		}
	}
}

func followThrough(t *testing.T, cache func(*testing.T, string, string) *exec.Cmd, control string) {
	source, search := sdtest.NewSource(t, sdtest.SourceOptions{PageSize: 7}), sdtest.NewSubscriber(t)
	source.Intercept(func(w http.ResponseWriter, r sdtest.Request) bool {
		if control != "" && r.Kind == sdtest.FragmentData {
			w.Header().Set("Cache-Control", control)
		} else if r.Kind == sdtest.FragmentsFeed {
			w.Header().Set("Cache-Control", "max-age=1") // so a change is listed while its old copy is kept
		}
		return false
	})
	rig.Run(t, fmt.Sprintf("collections: {things: {poll: {url: %q, interval: 200ms}}}\nsubscribers: {search: {url: %q, collections: things}}",
		startCache(t, cache, source), search.URL))
	for round := range 3 {
		for n := range 10 {
			source.Put(sdtest.Resource(n), fmt.Sprint("round ", round))
		}
		source.Delete(sdtest.Resource(round))
		sdtest.Converge(t, source.State, search.State)
	}
}
