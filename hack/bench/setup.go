package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
)

// A setup says what the figures were measured on.
type setup struct {
	machine, commit, goVersion, kubectl string
}

// describeSetup writes "unknown" for what it cannot find out: that is no reason
// to throw the measurements away.
func describeSetup(ctx context.Context, kubectl string) setup {
	output := func(program string, args ...string) []byte {
		out, _ := exec.CommandContext(ctx, program, args...).Output()
		return out
	}
	var cpu string
	if runtime.GOOS == "darwin" {
		cpu = extract(`(.+)`, output("sysctl", "-n", "machdep.cpu.brand_string"))
	} else {
		info, _ := os.ReadFile("/proc/cpuinfo")
		cpu = extract(`model name\s*: (.+)`, info)
	}
	return setup{
		machine:   fmt.Sprintf("%s/%s, %d cores, %s", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), cpu),
		commit:    extract(`(.+)`, output("git", "describe", "--always", "--dirty")),
		goVersion: runtime.Version(),
		kubectl:   extract(`Client Version: (.+)`, output(kubectl, "version", "--client")),
	}
}

// extract returns what the pattern's group matches.
func extract(pattern string, text []byte) string {
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return "unknown"
}
