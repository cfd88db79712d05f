"""Standbys without workers take over a mirror in a folder from leaders that die or freeze."""

from takeovers import main

main(mirror="folder", workers=0)
