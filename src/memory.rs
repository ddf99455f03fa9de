//! The allocator. Of those tried, jemalloc leaves the least resident after a burst of work.

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// One arena, since tasks move between threads, and a thread that returns free pages while nothing else runs.
#[expect(unsafe_code, reason = "jemalloc reads its settings from a C string of this name")]
#[unsafe(export_name = "_rjem_malloc_conf")]
static SETTINGS: &u8 =
    &c"narenas:1,background_thread:true,dirty_decay_ms:1000,tcache_max:4096,thp:never".to_bytes_with_nul()[0];
