package subscriber_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"

	"github.com/sdgate/sdgate/subscriber"
)

const push = `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:sd="http://www.sdshare.org/2012/core/">
	<entry><id>urn:change:1</id><sd:resource>urn:meter:7</sd:resource><content type="text/plain">42</content></entry>
	<entry><id>urn:change:2</id><sd:resource>urn:meter:8</sd:resource><content type="text/plain">many</content></entry>
</feed>`

// This subscriber takes numbers, and tells sdgate which change is not one.
func ExampleNewHandler() {
	handler, err := subscriber.NewHandler(subscriber.Config{
		Apply: func(_ context.Context, changes []subscriber.Change) error {
			for _, c := range changes {
				reading, err := strconv.Atoi(string(c.Body))
				if err != nil && !c.Deleted {
					return subscriber.Reject(c, err)
				}
				fmt.Println(c.Resource, "is at", reading)
			}
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	request, response := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(push)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/atom+xml")
	handler.ServeHTTP(response, request)
	fmt.Println(response.Code, response.Body)
	// Output:
	// urn:meter:7 is at 42
	// 500 urn:change:2
}
