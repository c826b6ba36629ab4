package sdtest

import (
	"flag"
	"strconv"
)

// RunAtOnce lets more tests run at once than there are cores, which suits those that mostly wait.
// Call it from TestMain. The flag -parallel still wins.
func RunAtOnce(tests int) {
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
}
