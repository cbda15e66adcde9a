package report

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"sync/atomic"
	"testing"
	"time"
)

// probe looks at the report from a page around it, since the report itself allows no script.
const probe = `<!doctype html><iframe src="/report" width="1200" height="800"></iframe><output></output><script>
onload = () => {
  const frame = document.querySelector("iframe"), page = frame.contentDocument;
  const all = selector => [...page.querySelectorAll(selector)];
  const shown = selector => all(selector).filter(e => e.checkVisibility()).map(e => e.innerText.trim());
  const box = selector => page.querySelector(selector).getBoundingClientRect();
  const seen = {
    Heading: shown("h1"), Injected: all("script, img").length, Rules: shown("#requirements code"),
    Pairs: all("#pairs tr + tr td").map(cell => cell.innerText.trim()),
    Actual: shown("#failures pre")[1],
    BrokenLinks: all("a").filter(a => !page.getElementById(a.hash.slice(1))).length,
  };
  const second = box(".lane .waiting").width, start = box(".lane .waiting").left;
  seen.Seconds = [".lane .hung", ".plot .overlap", ".lane .killed"].map(s => (box(s).left - start) / second);
  seen.OverlapCoversLanes = all(".lane").every(lane => {
    const {top, bottom} = lane.getBoundingClientRect();
    return box(".plot .overlap").top <= top && bottom <= box(".plot .overlap").bottom;
  });
  seen.NamesMeetLanes = all(".names div").every((name, i) => name.getBoundingClientRect().top === all(".lane")[i].getBoundingClientRect().top);
  page.querySelector("[value='4']").click();
  seen.Zoom = Math.round(box(".lane .waiting").width / second);
  page.querySelector("#requirements input").click();
  seen.NotPassed = shown("#requirements tr + tr th");
  frame.width = 375;
  seen.FitsAPhone = page.documentElement.scrollWidth <= 375;
  document.querySelector("output").textContent = JSON.stringify(seen);
};
</script>`

type view struct {
	Heading, Rules, Pairs, NotPassed               []string
	Actual                                         string
	Injected, BrokenLinks, Zoom                    int
	Seconds                                        []float64
	OverlapCoversLanes, NamesMeetLanes, FitsAPhone bool
}

func TestThePageInChromium(t *testing.T) {
	texts, _ := record(t, sampleRun, sampleCases()...)
	pages := map[string]string{"/": probe, "/report": texts["html"], "/favicon.ico": ""}
	var strayRequests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, known := pages[r.URL.Path]
		if !known {
			strayRequests.Add(1)
		}
		fmt.Fprint(w, page)
	}))
	defer server.Close()

	var got view
	dom := dumpDOM(t, server.URL)
	found := regexp.MustCompile(`(?s)<output>(.+)</output>`).FindStringSubmatch(dom)
	if found == nil {
		t.Fatalf("the probe did not finish:\n%s", dom)
	}
	if err := json.Unmarshal([]byte(html.UnescapeString(found[1])), &got); err != nil {
		t.Fatal(err)
	}
	for i, seconds := range got.Seconds {
		got.Seconds[i] = math.Round(seconds*10) / 10
	}
	want := view{
		Heading: []string{"✕ FAIL: 1 case failed"}, Rules: []string{"<lock>"}, Pairs: []string{"✓ blocks", "✕ blocks", "", ""},
		NotPassed: []string{"ACQ-3"}, Actual: block(hostile, fieldLimit), Zoom: 4, Seconds: []float64{2, 3, 6},
		OverlapCoversLanes: true, NamesMeetLanes: true, FitsAPhone: true,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if strayRequests.Load() > 0 {
		t.Error("the page is not a single file")
	}
}

func dumpDOM(t *testing.T, url string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	home := t.TempDir()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + home, "--dump-dom", url,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root otherwise.
	}
	chromium := exec.CommandContext(ctx, "chromium", args...)
	chromium.Env = append(os.Environ(), "HOME="+home)
	var complaints bytes.Buffer
	chromium.Stderr = &complaints
	dom, err := chromium.Output()
	if err != nil {
		t.Fatalf("chromium: %v\n%s", err, &complaints)
	}
	return string(dom)
}
