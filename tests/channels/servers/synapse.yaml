server_name: kite.test
report_stats: false
listeners:
  - { port: {port}, bind_addresses: [127.0.0.1], type: http, resources: [{ names: [client] }] }
database: { name: sqlite3, args: { database: ":memory:" } }
media_store_path: media
signing_key: ed25519 test AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
macaroon_secret_key: only for tests

# It talks to no other server.
federation_domain_whitelist: []
trusted_key_servers: []

enable_registration: true
enable_registration_without_verification: true
bcrypt_rounds: 4
rc_message: &unlimited { per_second: 1000, burst_count: 1000 }
rc_registration: *unlimited
rc_room_creation: *unlimited
rc_joins: { local: *unlimited }
rc_invites: { per_room: *unlimited, per_user: *unlimited, per_issuer: *unlimited }
