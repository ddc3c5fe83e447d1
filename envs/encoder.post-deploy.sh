#!/usr/bin/env bash
# Snakemake wants one script for each environment. This one runs tailwise.post-deploy.sh.
exec bash "$TAILWISE_POST_DEPLOY"
