# This job needs a real broker, so `./dev test --systems` tests it, and no target does.
