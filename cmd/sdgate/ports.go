package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/sdgate/sdgate/internal/config"
)

// ports are the gateway's listeners. A replica without the server role has no public one.
type ports struct {
	admin, public net.Listener
}

func listen(env config.Env) (p ports, err error) {
	p.admin, err = net.Listen("tcp", env.AdminListen)
	if err != nil {
		return p, fmt.Errorf("SDGATE_ADMIN_LISTEN: %w", err)
	}
	if !env.Has(config.Server) {
		return p, nil
	}
	p.public, err = net.Listen("tcp", env.Listen)
	if err != nil {
		return p, fmt.Errorf("SDGATE_LISTEN: %w", err)
	}
	if env.TLSCert == "" {
		return p, nil
	}
	// The pair is read at each handshake, so a renewed certificate needs no restart.
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(env.TLSCert, env.TLSKey)
		return &pair, err
	}
	if _, err := load(nil); err != nil {
		return p, fmt.Errorf("SDGATE_TLS_CERT and SDGATE_TLS_KEY: %w", err)
	}
	p.public = tls.NewListener(p.public, &tls.Config{GetCertificate: load, MinVersion: tls.VersionTLS12})
	return p, nil
}

func (p ports) close() {
	_ = p.admin.Close()
	if p.public != nil {
		_ = p.public.Close()
	}
}

// serve answers requests until the context ends, and then gives those under way a moment.
// A handler that may take longer than the timeouts here moves them as it makes progress.
func serve(ctx context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    256 << 10,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := server.Shutdown(grace); errors.Is(err, context.DeadlineExceeded) {
		return server.Close()
	}
	return nil
}
