// Command etcd is a single-member etcd for the sandbox. It does not sync to
// disk, so it is fit for throw-away data only.
//
// Packaged builds of etcd 3.4 lack watch progress requests, without which
// kube-apiserver serves neither streaming lists nor consistent reads from its
// cache. Embedding a current version tests the paths that real clusters take.
package main

import (
	"context"
	"flag"
	"log"
	"net/url"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
)

func main() {
	dir := flag.String("data-dir", "etcd", "folder for the data")
	socket := flag.String("socket", "etcd.sock", "Unix socket for clients")
	flag.Parse()
	if err := run(*dir, *socket); err != nil {
		log.Fatal(err)
	}
}

func run(dir, socket string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	cfg := embed.NewConfig()
	cfg.Dir = dir
	// With no TCP port, one cluster cannot reach another's etcd by mistake, and
	// the folder's permissions stand in for authentication.
	cfg.ListenClientUrls = []url.URL{{Scheme: "unix", Path: socket}}
	cfg.ListenPeerUrls = nil
	cfg.EnableGRPCGateway = false
	cfg.LogLevel = "error"
	cfg.UnsafeNoFsync = true
	cfg.TickMs, cfg.ElectionMs = 20, 100
	cfg.WatchProgressNotifyInterval = 5 * time.Second

	server, err := embed.StartEtcd(cfg)
	if err != nil {
		return err
	}
	defer server.Close()
	select {
	case <-ctx.Done():
		return nil
	case err := <-server.Err():
		return err
	}
}
