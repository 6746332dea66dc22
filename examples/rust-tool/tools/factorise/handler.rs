use kite_sdk::{Context, Result};

#[derive(serde::Deserialize)]
pub struct Args {
    number: u64,
}

pub async fn execute(Args { mut number }: Args, _context: Context) -> Result<Vec<u64>> {
    let mut factors = Vec::new();
    while number > 1 {
        let smallest = factors.last().copied().unwrap_or(2);
        let factor = (smallest..=number.isqrt()).find(|it| number % it == 0).unwrap_or(number);
        factors.push(factor);
        number /= factor;
    }
    Ok(factors)
}
