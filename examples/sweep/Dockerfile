FROM scratch
COPY program /spirals
ENTRYPOINT ["/spirals"]
