FROM scratch
COPY queens /queens
ENTRYPOINT ["/queens"]
