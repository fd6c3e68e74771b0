use std::panic::catch_unwind;
use subject::Slab;

fn filled() -> Slab<usize> {
    let mut slab = Slab::with_capacity(8);
    for value in 0..4 {
        slab.insert(value);
    }
    slab
}

/// Every run of nine steps hands out the keys that a plain stack of vacant slots would.
fn keys_come_in_the_usual_order() -> bool {
    (0..4usize.pow(9)).all(|steps| {
        let (mut slab, mut vacant, mut end) = (Slab::new(), Vec::new(), 0);
        (0..9).all(|step| match steps >> (2 * step) & 3 {
            3 => {
                let key = vacant.pop().unwrap_or(end);
                end = end.max(key + 1);
                slab.insert(()) == key
            }
            key => {
                vacant.extend(slab.try_remove(key).map(|_| key));
                true
            }
        })
    })
}

fn main() {
    println!(
        "t1 {}",
        catch_unwind(|| filled().retain(|key, _| key < 3))
            .and(catch_unwind(|| filled().retain(|_, _| false)))
            .is_err()
    );
    let mut slab = filled();
    slab.remove(3);
    println!("t2 {}", slab.try_remove(3).is_some());
    let mixed = catch_unwind(|| {
        let mut slab = filled();
        slab.remove(1);
        slab.remove(3);
        (slab.insert(0), slab.insert(0), slab.insert(0))
    });
    println!("t3 {}", mixed.is_err());
    println!("t4 {}", slab.capacity() != 8);
    println!("works {}", catch_unwind(keys_come_in_the_usual_order).unwrap_or(false));
}
