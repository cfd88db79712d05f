"""Standbys take over two workers and a mirror in MinIO from leaders that die, freeze or are cut off."""

from takeovers import main

main(mirror="s3", workers=2)
