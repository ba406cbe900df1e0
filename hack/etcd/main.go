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
	dir := flag.String("data-dir", "", "folder for the data")
	client := flag.String("client", "", "host:port for clients")
	peer := flag.String("peer", "", "host:port for peers, which etcd needs even when alone")
	flag.Parse()
	if err := run(*dir, *client, *peer); err != nil {
		log.Fatal(err)
	}
}

func run(dir, client, peer string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	clients := []url.URL{{Scheme: "http", Host: client}}
	peers := []url.URL{{Scheme: "http", Host: peer}}
	cfg := embed.NewConfig()
	cfg.Dir = dir
	cfg.ListenClientUrls, cfg.AdvertiseClientUrls = clients, clients
	cfg.ListenPeerUrls, cfg.AdvertisePeerUrls = peers, peers
	cfg.InitialCluster = cfg.InitialClusterFromName(cfg.Name)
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
