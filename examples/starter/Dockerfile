# First, in dunlin's repository:  docker build -f deploy/Dockerfile --target sdk -t dunlin-sdk .
FROM dunlin-sdk AS build
COPY . /src
RUN cmake -S /src -B /build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS=-g1 -DBUILD_TESTING=OFF \
 && cmake --build /build \
 && /usr/local/share/dunlin/deploy/gather.sh /image /build/starter

FROM scratch
COPY --from=build /image /
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/bin/starter"]
# Give the key when you start it:  docker run -e STARTER_KEY ...
CMD ["--listen=:8080"]
