//! Which routes a path belongs to.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kite_protocol::ChannelId;

use crate::wire::Route;

/// Each channel's routes, and whatever serves them.
pub struct Table<Server>(pub BTreeMap<ChannelId, (Server, Vec<Route>)>);

impl<Server> Default for Table<Server> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Server: Clone> Table<Server> {
    /// The routes to offer a request to, the closest first.
    pub fn matching(&self, path: &str) -> Vec<(Server, u32)> {
        // A plugin would resolve these, and so find itself outside its route.
        let dots = |segment: &str| segment.to_ascii_lowercase().replace("%2e", ".");
        if path.split(['/', '\\']).any(|segment| matches!(dots(segment).as_str(), "." | "..")) {
            return Vec::new();
        }
        let routes =
            self.0.values().flat_map(|(server, all)| all.iter().map(move |it| (server, it)));
        let mut found: Vec<_> = routes.filter(|(_, route)| route.covers(path)).collect();
        found.sort_by_key(|(_, route)| (Reverse(route.path().map(str::len)), route.prefix));
        found.into_iter().map(|(server, route)| (server.clone(), route.id)).collect()
    }
}

impl Route {
    /// Without a slash at either end, since plugins and platforms write those as they like.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref().map(|path| path.trim_matches('/'))
    }

    fn covers(&self, path: &str) -> bool {
        let Some(own) = self.path() else { return true };
        let mut given = path.split('/').filter(|segment| !segment.is_empty());
        let mut own = own.split('/').filter(|segment| !segment.is_empty());
        own.all(|own| given.next().is_some_and(|given| given.eq_ignore_ascii_case(own)))
            && (self.prefix || given.next().is_none())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn table(routes: &[(Option<&str>, bool)]) -> Table<()> {
        let route = |(id, (path, prefix)): (_, &(Option<&str>, _))| Route {
            id,
            path: path.map(String::from),
            prefix: *prefix,
        };
        Table([("one".parse().unwrap(), ((), (0..).zip(routes).map(route).collect()))].into())
    }

    fn ids(table: &Table<()>, path: &str) -> Vec<u32> {
        table.matching(path).into_iter().map(|(_, id)| id).collect()
    }

    #[test]
    fn the_closest_route_is_asked_first_and_one_without_a_path_last() {
        let table = table(&[
            (None, false),
            (Some("/a"), true),
            (Some("a/b/"), true),
            (Some("/a/b"), false),
        ]);
        assert_eq!(ids(&table, "/A/b/"), [3, 2, 1, 0]);
        assert_eq!(ids(&table, "/a/bc"), [1, 0]);
        assert_eq!(ids(&table, "/a/%2E./b"), [0; 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..Default::default() })]

        #[test]
        fn a_route_covers_whole_segments(own in "(/[ab]{1,2}){1,2}", path in "(/[ab]{1,2}){1,3}", prefix: bool) {
            let expected = path == own || prefix && path.starts_with(&format!("{own}/"));
            prop_assert_eq!(ids(&table(&[(Some(&own), prefix)]), &path).len(), usize::from(expected));
        }
    }
}
