package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// usage is what a process has used since it started.
type usage struct {
	cpu       float64 // seconds
	rss, peak float64 // MiB
}

func (u usage) String() string { return fmt.Sprintf("CPU %.1f s, peak RSS %.0f MiB", u.cpu, u.peak) }

func usageOf(pid int) (usage, error) {
	const ticksPerSecond = 100 // on every Linux
	dir := fmt.Sprint("/proc/", pid)
	stat, err := os.ReadFile(dir + "/stat")
	if err != nil {
		return usage{}, err
	}
	u := usage{rss: procMiB(dir+"/status", "VmRSS"), peak: procMiB(dir+"/status", "VmHWM")}
	_, afterName, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(afterName)
	if len(fields) < 13 || u.rss == 0 {
		return usage{}, fmt.Errorf("%s shows no running process", dir)
	}
	for _, field := range fields[11:13] { // user and system time
		ticks, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return usage{}, err
		}
		u.cpu += ticks / ticksPerSecond
	}
	return u, nil
}

// procField returns the value in a "name: value" line, or "" if there is none.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// procMiB returns a size, or zero if there is none.
func procMiB(path, name string) float64 {
	kiB, _ := strconv.ParseFloat(strings.TrimSuffix(procField(path, name), " kB"), 64)
	return kiB / 1024
}
