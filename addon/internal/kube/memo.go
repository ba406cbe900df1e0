package kube

import "sync"

// A Memo reads the value of each key at most once. Its zero value is ready.
type Memo[K comparable, V any] struct {
	mu    sync.Mutex
	reads map[K]func() (V, error)
}

// Get returns what read returned when the key was first asked for.
func (m *Memo[K, V]) Get(key K, read func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.reads == nil {
		m.reads = make(map[K]func() (V, error))
	}
	if m.reads[key] == nil {
		m.reads[key] = sync.OnceValues(read)
	}
	once := m.reads[key]
	m.mu.Unlock()
	return once()
}

// Forget makes every key be read again.
func (m *Memo[K, V]) Forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reads = nil
}
